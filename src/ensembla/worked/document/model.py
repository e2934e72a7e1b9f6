"""Blocks of a document, and the pieces of text inside them.

A plain `str` is always literal text, which each format escapes. Markup comes only from the
templates given to `say`, so nothing a user names can turn into markup.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from ensembla.rules.numbers import Number
from ensembla.worked.pictures.shapes import Drawing


@dataclass(frozen=True)
class Math:
    """Unicode mathematics, with `_{...}` and `^{...}` for indices and powers."""

    source: str


@dataclass(frozen=True)
class Value:
    """A number. `brief` leaves out the decimal beside a fraction."""

    number: Number
    brief: bool = False


@dataclass(frozen=True)
class Styled:
    """An "answer" is blank on a worksheet."""

    style: Literal["answer", "strong", "mistake"]
    content: "Text"


@dataclass(frozen=True)
class Numeral:
    """A `Value` ready to print; either form may be empty. `pad` lines up a table's fractions."""

    fraction: str
    relation: str
    decimal: str
    pad: int = 0


@dataclass(frozen=True)
class Blank:
    """Room for an answer, in characters."""

    width: int


Piece = str | Math | Value | Styled | Numeral | Blank
Text = tuple[Piece, ...]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    """With a `question`, a worksheet asks that in place of the whole text."""

    text: Text
    question: str = ""


@dataclass(frozen=True)
class Formula:
    text: Text


@dataclass(frozen=True)
class Table:
    """On a worksheet, only the first `given` columns are filled in."""

    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    given: int = 1
    has_total: bool = False


@dataclass(frozen=True)
class Figure:
    """Drawings side by side. A worksheet shows `unsolved` and `task`; plain text, `sketch`."""

    drawings: Sequence[Drawing]
    caption: str
    unsolved: Sequence[Drawing] = ()
    task: str = ""
    sketch: str = ""


Block = Heading | Paragraph | Formula | Table | Figure


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]


def text(item: Any) -> Text:
    if isinstance(item, tuple):
        return item
    if isinstance(item, Fraction | float):
        return (Value(item),)
    return (item,) if isinstance(item, Piece) else (str(item),)


def say(template: str, *items: Any) -> Text:
    """Fill each `{}` with an item. `$...$` is mathematics and `[[...]]` is an answer."""
    return tuple(_fill(template, iter(items)))


def paragraph(template: str, *items: Any, question: str = "") -> Paragraph:
    return Paragraph(say(template, *items), question)


def formula(template: str, *items: Any) -> Formula:
    return Formula(say(template, *items))


def table(
    header: Iterable[Any], rows: Iterable[Iterable[Any]], given: int = 1, has_total: bool = False
) -> Table:
    cells = [[text(cell) for cell in row] for row in rows]
    return Table([text(cell) for cell in header], cells, given, has_total)


def strong(item: Any, when: bool = True) -> Text:
    return (Styled("strong", text(item)),) if when else text(item)


def mistake(item: Any, when: bool = True) -> Text:
    return (Styled("mistake", text(item)),) if when else text(item)


def joined(items: Iterable[Any], separator: str = ", ") -> Text:
    return tuple(piece for item in items for piece in (separator, *text(item)))[1:]


def listing(names: Sequence[str]) -> str:
    """Names in a sentence: "a, b and c"."""
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def commas(names: Iterable[Any]) -> str:
    return ", ".join(map(str, names)) or "none"


def verb(names: Sequence[str], one: str, several: str) -> str:
    """Names as the subject of a sentence: "a is", "a and b are"."""
    return f"{listing(names)} {several if names[1:] else one}"


def _fill(template: str, items: Iterator[Any]) -> Iterator[Piece]:
    for part in re.split(r"(\[\[.*?\]\]|\$.*?\$|\{\})", template):
        if part == "{}":
            yield from text(next(items))
        elif part.startswith("[["):
            yield Styled("answer", tuple(_fill(part[2:-2], items)))
        elif part.startswith("$"):
            yield Math(part[1:-1])
        elif part:
            yield part
