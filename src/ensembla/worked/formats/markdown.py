"""Markdown with pipe tables. Pictures are embedded at the end, to keep the source readable."""

import base64
import re
from collections.abc import Sequence

from ensembla.worked.document.layout import plain
from ensembla.worked.document.model import (
    Block,
    Document,
    Figure,
    Formula,
    Heading,
    Styled,
    Table,
    Text,
)
from ensembla.worked.pictures.svg import to_svg

# Anything that opens markup, mathematics, an emoji or an automatic link.
_SPECIAL = re.compile(r"[\\`*_\[\]|~$#&@]|<(?! )|:(?=\S)|(?<=www)\.")
_BLOCK_OPENER = re.compile(r"^(\d*)([-+>.)])(?=\s|(?<=>))")


def render(document: Document) -> str:
    images: list[str] = []
    parts = [f"# {_escape(document.title)}", *(_block(b, images) for b in document.blocks)]
    return "\n\n".join([*parts, *images]) + "\n"


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _inline(text: Text) -> str:
    return "".join(
        f"**{_escape(plain((piece,)).strip())}**"
        if isinstance(piece, Styled)
        else _escape(plain((piece,)))
        for piece in text
    ).strip()


def _block(block: Block, images: list[str]) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_escape(text)}"
        case Table(header, rows):
            return "\n".join([_row(header), "|" + " --- |" * len(header), *map(_row, rows)])
        case Figure(drawings, caption):
            links = []
            for drawing in drawings:
                name = f"figure-{len(images) + 1}"
                content = base64.b64encode(to_svg(drawing).encode()).decode()
                images.append(f"[{name}]: data:image/svg+xml;base64,{content}")
                links.append(f"![{_escape(drawing.title)}][{name}]")
            return f"{' '.join(links)}\n\n*{_escape(caption)}*"
    line = _BLOCK_OPENER.sub(r"\1\\\2", _inline(block.text))
    return f"> {line}" if isinstance(block, Formula) else line


def _row(row: Sequence[Text]) -> str:
    return f"| {' | '.join(map(_inline, row))} |"
