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


def test_troubleshooting_has_kept_its_tables():
    sections = PAGE.split("\n## ")[1:]
    assert len(CELLS) >= 100 and all("| Message | Cause | Fix |\n|---|---|---|\n| " in text for text in sections)
    assert all(line.count(" | ") == 2 for line in PAGE.splitlines() if line.startswith("| "))
