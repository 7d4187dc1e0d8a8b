#include "iapssh/ansible/mitogen.hpp"

#include "iapssh/base/error.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::ansible {

std::string find_mitogen(os::Runner& runner) {
    const auto ansible = os::find_program("ansible");
    if (!ansible) throw Error("Ansible is not on PATH, so its Mitogen cannot be found", "Install Ansible");
    // Python imports from the folder that it starts in, and Ansible reads its ansible.cfg.
    const os::RunOptions options{.folder = "/"};
    const os::Environment locale = {{"LC_ALL", "C.UTF-8"}};
    const std::string line =
        between(runner.run({{*ansible, "--version"}, locale}, options).out, "python version", "\n");
    const std::string python = between(line.substr(std::min(line.rfind("(/"), line.size())), "(", ")");
    if (python.empty()) throw Error("'ansible --version' does not name its Python", "Use ansible-core 2.14 or later");

    // The second import fails for an Ansible that this Mitogen does not support.
    const std::string script = "import ansible_mitogen as m; print(m.__path__[0]); import ansible_mitogen.loaders";
    const os::RunResult result = runner.run({{python, "-c", script}, locale}, options);
    std::string folder = trim(result.out) + "/plugins/strategy";
    if (result.status == 0 && os::is_folder(folder)) return folder;
    throw Error(trim(result.out).empty() ? "the Python of this Ansible has no Mitogen"
                                         : "the Mitogen in " + trim(result.out) + " does not work with this Ansible",
                "Run '" + shell_quote(python) +
                    " -m pip install --upgrade mitogen', or for Debian's Ansible 'apt install ansible-mitogen'");
}

}  // namespace iapssh::ansible
