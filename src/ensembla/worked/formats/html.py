"""One HTML file with no scripts, which loads nothing."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from ensembla.worked.document.layout import SCRIPT, WIDEST_CELL, plain, split_wide
from ensembla.worked.document.model import (
    Blank,
    Block,
    Document,
    Figure,
    Formula,
    Heading,
    Math,
    Numeral,
    Piece,
    Styled,
    Table,
    Text,
)
from ensembla.worked.pictures.svg import to_svg

_PAGE_WIDTH = 104
_VARIABLE = re.compile(r"(?<![A-Za-z])[A-Za-z](?![A-Za-z])|[α-ω]")


def render(document: Document) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(document.title)}</title>\n</head>\n"
        f"<body>\n{fragment(document)}</body>\n</html>\n"
    )


def fragment(document: Document) -> str:
    """The document alone, with styles that reach nothing around it: for notebooks."""
    style = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    body = "\n".join([f"<h1>{escape(document.title)}</h1>", *map(_block, document.blocks)])
    # The other classes keep a notebook's MathJax away from dollar signs in names.
    classes = "ensembla-worked tex2jax_ignore mathjax_ignore"
    return f'<style>\n{style}</style>\n<article class="{classes}">\n{body}\n</article>\n'


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"<h{level + 1}>{escape(text)}</h{level + 1}>"
        case Table():
            return "\n".join(map(_table, split_wide(block, _PAGE_WIDTH)))
        case Figure(drawings, caption):
            pictures = "".join(map(to_svg, drawings))
            return f"<figure>{pictures}<figcaption>{escape(caption)}</figcaption></figure>"
        case Formula(text):
            return f'<p class="formula">{_inline(text)}</p>'
    return f"<p>{_inline(block.text)}</p>"


def _table(table: Table) -> str:
    rows = "\n".join(_row(row, "td") for row in table.rows)
    kind = ' class="totalled"' if table.has_total else ""
    head = f"<thead>{_row(table.header, 'th')}</thead>"
    return f'<div class="table"><table{kind}>{head}<tbody>\n{rows}\n</tbody></table></div>'


def _row(row: Sequence[Text], tag: str) -> str:
    def cell(text: Text) -> str:
        kind = ' class="long"' if len(plain(text)) > WIDEST_CELL else ""
        return f"<{tag}{kind}>{_inline(text)}</{tag}>"

    return f"<tr>{''.join(map(cell, row))}</tr>"


def _inline(text: Text) -> str:
    return "".join(map(_piece, text))


def _piece(piece: Piece) -> str:
    match piece:
        case Math(source):
            marked = _VARIABLE.sub(r"<var>\g<0></var>", escape(source))
            return f'<span class="math">{SCRIPT.sub(_script, marked)}</span>'
        case Numeral():
            return _numeral(piece)
        case Styled("mistake", content):
            return f'<span class="mistake">{_inline(content)} ✗</span>'
        case Styled(_, content):
            return f"<strong>{_inline(content)}</strong>"
        case Blank(width):
            return f'<span class="blank" style="width:{width}ch"></span>'
    return escape(str(piece))


def _script(match: re.Match[str]) -> str:
    tag = "sub" if match[1] == "_" else "sup"
    return f"<{tag}>{match[2]}</{tag}>"


def _numeral(numeral: Numeral) -> str:
    fraction, decimal = numeral.fraction, numeral.decimal
    if numeral.pad:
        fraction = f'<span class="exact" style="min-width:{numeral.pad}ch">{fraction}</span>'
    if fraction and decimal:
        kind = ' class="beside"' if numeral.fraction else ""
        decimal = f" <span{kind}>{numeral.relation} {decimal}</span>"
    return f'<span class="number">{fraction}{decimal}</span>'
