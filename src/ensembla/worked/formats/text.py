"""Plain text, for a terminal."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len

from ensembla.worked.document.layout import COLUMN_GAP, column_widths, plain, split_wide
from ensembla.worked.document.model import Block, Document, Figure, Formula, Heading, Table, Text

_WIDTH = 100


def render(document: Document) -> str:
    parts = [_underlined(document.title, "="), *map(_block, document.blocks)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return _underlined(text, "-" if level == 1 else "·")
        case Table():
            return "\n\n".join(map(_table, split_wide(block, _WIDTH)))
        case Figure():
            return textwrap.indent(block.sketch, "  ")
        case Formula(text):
            return textwrap.indent(textwrap.fill(plain(text), _WIDTH - 4), "    ")
    return textwrap.fill(plain(block.text), _WIDTH, break_on_hyphens=False)


def _underlined(text: str, line: str) -> str:
    return f"{text}\n{line * cell_len(text)}"


def _table(table: Table) -> str:
    widths = column_widths(table)
    rule = "  " + "─" * (sum(widths) + COLUMN_GAP * (len(widths) - 1))
    lines = [_row(table.header, widths), rule, *(_row(row, widths) for row in table.rows)]
    if table.has_total:
        lines.insert(-1, rule)
    return "\n".join(lines)


def _row(row: Sequence[Text], widths: Sequence[int]) -> str:
    cells = [
        [text] if cell_len(text) <= width else textwrap.wrap(text, width)
        for text, width in zip(map(plain, row), widths, strict=True)
    ]
    lines = (
        (" " * COLUMN_GAP).join(
            text + " " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)
        )
        for line in zip_longest(*cells, fillvalue="")
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)
