"""Links within the repository lead somewhere."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

from tests.reference.manual import PAGES, ROOT, every_page, tokens


def links(page):
    for block in tokens(page):
        for token in block.children or [block]:
            if token.type.startswith("html"):
                yield from re.findall(r'(?:href|src)="([^"]*)"', token.content)
            yield from (token.attrs[name] for name in ("href", "src") if name in token.attrs)


def anchors(page):
    """Yield the names that GitHub gives to the headings."""
    parsed, seen = tokens(page), Counter()
    for position, token in enumerate(parsed):
        if token.type == "heading_open":
            title = "".join(part.content for part in parsed[position + 1].children)
            name = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def destinations(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            path = (page.parent / unquote(link.path)).resolve() if link.path else page
            yield path, unquote(link.fragment)


@every_page
def test_links_and_anchors_resolve(page):
    broken = [
        (str(path), anchor)
        for path, anchor in set(destinations(page))
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_every_page_of_the_manual_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {path for path, _ in destinations(page)} & set(PAGES) - set(reached)
    assert set(ROOT.glob("docs/**/*.md")) <= set(reached)
