"""Rules about the tree itself."""
import re

from cloud.bed import SOURCE

LAYERS = re.findall(r"^add_module\((\w+)", (SOURCE / "src/CMakeLists.txt").read_text(), re.M)


def test_a_module_uses_only_those_below_it():
    assert len(LAYERS) == 14
    for rank, layer in enumerate(LAYERS):
        for path in [*SOURCE.glob(f"src/{layer}/**/*pp"), *SOURCE.glob(f"include/iapssh/{layer}/*")]:
            used = set(re.findall(r'#include "(?:iapssh/)?(\w+)/', path.read_text()))
            assert used <= set(LAYERS[:rank + 1]), path


def test_heavy_libraries_and_linux_stay_in_their_places():
    def users(pattern, glob="src/**/*.[ch]pp"):
        return {str(path.relative_to(SOURCE)) for path in SOURCE.glob(glob) if re.search(pattern, path.read_text())}

    assert not users(r"#include <(boost|openssl|spdlog)", "include/**/*.hpp")
    assert users("<boost/beast") == {"src/net/transport.cpp"}
    assert users("<boost/process") == {"src/os/subprocess.cpp"}
    linux_only = r'"/proc(?!/self/")|prctl|memfd_|accept4|pipe2|syscall|SOCK_CLOEXEC|mkostemp|st_mtim\b|jthread'
    assert users(linux_only) == {"src/os/linux.cpp"}
    assert users(r"__APPLE__|libproc|sysctl|kqueue") == {"src/os/macos.cpp"}


def test_links_in_the_docs_lead_somewhere():
    pages = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md"), *SOURCE.glob("examples/**/README.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 20 and not [(page, link) for page, link in links if not (page.parent / link).exists()]
