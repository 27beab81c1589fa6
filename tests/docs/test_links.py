"""Checks that the manual's relative links and anchors resolve, and that its index is complete."""

import re

import pytest
from command import ROOT

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted(ROOT.glob("tools/**/README.md"))]
FENCED_CODE = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)


def prose_of(page):
    return FENCED_CODE.sub("", page.read_text())


def relative_links(page):
    """Yields each link as written, the file or folder that it names, and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    """GitHub makes a heading's anchor by dropping punctuation and joining the words with dashes."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        link
        for link, target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken


def test_the_index_names_every_page():
    index = ROOT / "docs/README.md"
    assert {target for _, target, _ in relative_links(index)} == set(MANUAL) - {index}
