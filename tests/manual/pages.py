"""The manual's pages, as a Markdown parser reads them."""

from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md")), *ROOT.glob("examples/*/README.md")]


def name_of(page):
    return str(page.relative_to(ROOT))


@cache
def tokens(page):
    """Blocks, each followed by the words, links and code spans in it."""
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]
