"""Getting a document ready to print: numbers rounded, answers shown or blanked, tables fitted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from rich.cells import cell_len

from ensembla.worked.document.model import (
    Blank,
    Block,
    Document,
    Figure,
    Formula,
    Math,
    Numeral,
    Paragraph,
    Piece,
    Styled,
    Table,
    Text,
    Value,
    paragraph,
)
from ensembla.worked.document.numbers import LONGEST_FRACTION, decimal_text, is_readable

# A cell wider than this wraps, unless it is a number.
WIDEST_CELL = 42
COLUMN_GAP = 3
SCRIPT = re.compile(r"([_^])\{(.*?)\}")

_SCRIPTS = {
    "_": str.maketrans("0123456789+−tik", "₀₁₂₃₄₅₆₇₈₉₊₋ₜᵢₖ"),
    "^": str.maketrans("0123456789+−nk", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵏ"),
}


def lay_out(document: Document, digits: int, worksheet: bool) -> Document:
    """The result holds no `Value` and no answer style: only what a format prints."""
    layout = _Layout(digits, worksheet)
    blocks = [ready for block in document.blocks for ready in layout.block(block)]
    if layout.shortened:
        note = "Fractions of over {} characters appear here as decimals; the JSON has them in full."
        blocks.append(paragraph(note, LONGEST_FRACTION))
    return Document(document.title, blocks)


def plain(text: Text) -> str:
    return "".join(map(_plain_piece, text))


def column_widths(table: Table) -> list[int]:
    def width(cell: Text) -> int:
        length = cell_len(plain(cell))
        return length if cell and isinstance(cell[0], Numeral) else min(length, WIDEST_CELL)

    return [max(map(width, column)) for column in zip(table.header, *table.rows, strict=True)]


def split_wide(table: Table, page_width: int) -> Iterator[Table]:
    """Cut a table into parts that fit the page, each starting with the first column."""
    widths = [width + COLUMN_GAP for width in column_widths(table)]
    parts = [[0]]
    for column in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[c] for c in [*parts[-1], column]) > page_width:
            parts.append([0])
        parts[-1].append(column)
    for part in parts:
        rows = [[row[column] for column in part] for row in table.rows]
        yield replace(table, header=[table.header[column] for column in part], rows=rows)


class _Layout:
    def __init__(self, digits: int, worksheet: bool) -> None:
        self.digits, self.worksheet = digits, worksheet
        self.shortened = False

    def block(self, block: Block) -> Iterator[Block]:
        match block:
            case Paragraph(question=question) if question and self.worksheet:
                yield Paragraph((question,))
                yield Formula((Blank(80),))
            case Paragraph() | Formula():
                yield replace(block, text=self._text(block.text))
            case Table():
                yield self._table(block)
            case Figure() if self.worksheet:
                if block.unsolved:
                    yield Figure(block.unsolved, block.task or block.caption)
            case _:
                yield block

    def _table(self, table: Table) -> Table:
        columns = [
            _aligned([self._text(cell) for cell in column])
            for column in zip(*table.rows, strict=True)
        ]
        header = [self._text(cell) for cell in table.header]
        if self.worksheet:
            for index in range(table.given, len(columns)):
                # One width for a whole column, so that it gives nothing away.
                width = max(len(plain(cell)) for cell in [header[index], *columns[index]])
                room = 16 if len(columns) > 3 else 36
                columns[index] = [(Blank(min(max(width, 6), room)),)] * len(table.rows)
        return replace(table, header=header, rows=list(zip(*columns, strict=True)))

    def _text(self, text: Text) -> Text:
        pieces: list[Piece] = []
        for piece in text:
            if isinstance(piece, Value):
                pieces.append(self._numeral(piece))
            elif not isinstance(piece, Styled):
                pieces.append(piece)
            elif piece.style == "mistake" and self.worksheet:
                pieces.extend(self._text(piece.content))
            elif piece.style != "answer":
                pieces.append(Styled(piece.style, self._text(piece.content)))
            elif self.worksheet:
                pieces.append(Blank(52 if len(plain(self._text(piece.content))) > 26 else 16))
            else:
                pieces.extend(self._text(piece.content))
        for index, (before, piece) in enumerate(pairwise(pieces)):
            rounded = isinstance(piece, Numeral) and not piece.fraction and piece.relation == "≈"
            if rounded and isinstance(before, str) and before.endswith("= "):
                pieces[index] = before[:-2] + "≈ "
        return tuple(pieces)

    def _numeral(self, value: Value) -> Numeral:
        number = value.number
        decimal, rounded = decimal_text(number, self.digits)
        relation = "≈" if rounded else "="
        if not isinstance(number, Fraction):
            return Numeral("", relation, decimal)
        if not is_readable(number):
            self.shortened = True
            return Numeral("", relation, decimal)
        alone = value.brief or number.denominator == 1
        return Numeral(str(number).replace("-", "−"), relation, "" if alone else decimal)


def _aligned(column: Sequence[Text]) -> list[Text]:
    """Line up the fractions of a column; in one of decimals, sign all if any is negative."""
    numerals = [cell[0] for cell in column if len(cell) == 1 and isinstance(cell[0], Numeral)]
    pad = max((len(numeral.fraction) for numeral in numerals), default=0)
    signed = not pad and any(numeral.decimal.startswith("−") for numeral in numerals)

    def align(cell: Text) -> Text:
        if len(cell) != 1 or not isinstance(numeral := cell[0], Numeral):
            return cell
        plus = signed and not numeral.decimal.startswith("−") and numeral.decimal != "0"
        return (replace(numeral, pad=pad, decimal="+" * plus + numeral.decimal),)

    return [align(cell) for cell in column]


def _plain_piece(piece: Piece) -> str:
    match piece:
        case Math(source):
            return SCRIPT.sub(_plain_script, source)
        case Numeral(fraction, relation, decimal, pad):
            beside = decimal and (fraction or pad)
            return fraction.rjust(pad) + (f" {relation} {decimal}" if beside else decimal)
        case Styled(style, content):
            return plain(content) + (" ✗" if style == "mistake" else "")
        case Blank(width):
            return "_" * width
    return str(piece)


def _plain_script(match: re.Match[str]) -> str:
    mark, script = match.groups()
    if all(ord(letter) in _SCRIPTS[mark] for letter in script):
        return script.translate(_SCRIPTS[mark])
    return f"{mark}({script})"
