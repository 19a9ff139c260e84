"""Every link in the docs, and every page that the source names, leads somewhere."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = [".ci", "data", "debian", "include", "man", "scripts", "src", "tests"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them: lower case, without punctuation, and with - for each space."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The relative links of a page, each as a file and an anchor."""
    targets = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def exists(file, anchor):
    return file.exists() and (not anchor or anchor in anchors(file))


def test_every_link_has_its_file_and_its_heading():
    found = [(page.name, *link) for page in PAGES for link in links(page)]
    assert len(found) > 100
    assert [f"{name}: {file}#{anchor}" for name, file, anchor in found
            if not exists(file, anchor)] == []


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page.resolve() not in linked] == []


def test_every_page_that_the_source_names_exists():
    files = [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*")
             if file.is_file() and file.suffix != ".pyc"]
    named = [(file.name, *mention) for file in files for mention in re.findall(
        r"\b(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text(errors="replace"))]
    assert len(named) > 10
    assert [f"{name}: {path}" for name, path, anchor in named
            if not exists(ROOT / path, anchor)] == []
