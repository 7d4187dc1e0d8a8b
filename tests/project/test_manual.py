"""The manual against the source."""
import re

from cloud.bed import SOURCE

PAGE = (SOURCE / "docs/troubleshooting.md").read_text()
# Its message column, without the headings and without what other programs say.
CELLS = [cell for cell in re.findall(r"^\| (.*?) \|", PAGE, re.M) if cell != "Message" and "(from " not in cell]


def messages():
    files = [*SOURCE.glob("src/**/*.[ch]pp"), *SOURCE.glob("src/**/*.py"), *SOURCE.glob("include/**/*.hpp")]
    code = re.sub(r"^\s*(//|#).*", "", "".join(path.read_text() for path in files), flags=re.M)
    return re.sub(r'"\s+f?"', "", code)


def quotations(cell):
    """What stands between the parts that vary, which are an ellipsis or a word in capitals."""
    varying = r";|…|\(.*?\)|\b(?!VM|IAP|OS|API|JSON|PATH)[A-Z]+\b"
    return [words for part in re.split(varying, cell) if len(words := part.strip(" ,:")) > 3]


def test_the_messages_that_troubleshooting_quotes_exist():
    code = messages()
    assert [words for cell in CELLS for words in quotations(cell) if words not in code] == []
    assert all(map(quotations, CELLS))


def test_each_row_of_troubleshooting_has_a_message_and_a_fix():
    assert CELLS and all(re.fullmatch(r"\| [^|]+ \| [^|]+ \|", line) for line in re.findall(r"^\| .*", PAGE, re.M))


def test_links_to_a_heading_find_it():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pages = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md"), *SOURCE.glob("examples/**/README.md")]
    links = [(page, *link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]*)#(.*?)\)", page.read_text())]
    assert links and [(page.name, path, anchor) for page, path, anchor in links
                      if anchor not in anchors(page.parent / path if path else page)] == []
