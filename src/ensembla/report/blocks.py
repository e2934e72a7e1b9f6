"""The pieces of a page. The template has a macro for each, by the name of its class."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

# As wide as a phone, so that its text is never shrunk; a desktop shows two side by side.
_INCHES = 3.9, 2.9
_LOOK: Any = {
    "svg.fonttype": "none",
    "font.size": 10,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


@dataclass(frozen=True)
class Table:
    """The first `n_names` columns hold text, and the others numbers. Row `stressed` is bold."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int = 1
    stressed: int | None = None
    folded_as: str = ""


@dataclass(frozen=True)
class Grid:
    """A square table whose cells are (text, strength from −1 to 1). Names may be long."""

    caption: str
    names: list[str]
    cells: list[list[tuple[str, float]]]


@dataclass(frozen=True)
class Bars:
    """Rows of (name, text, end of the bar, ends of its error line), all as shares of the width."""

    rows: list[tuple[str, str, float, float, float]]


@dataclass(frozen=True)
class Charts:
    """Pictures that stand side by side where there is room: (SVG, caption)."""

    pictures: list[tuple[Markup, str]]


@dataclass(frozen=True)
class Section:
    """A block that is a string is a paragraph."""

    key: str
    title: str
    blocks: list[str | Table | Grid | Bars | Charts] = field(default_factory=list)


def picture(draw: Callable[[Any], Any], caption: str) -> tuple[Markup, str]:
    """Draw on new axes. The SVG keeps text as text, escaped by Matplotlib."""
    stream = io.StringIO()
    with matplotlib.rc_context(_LOOK | {"svg.hashsalt": caption}), warnings.catch_warnings():
        # The browser sets the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(_INCHES, layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(stream, format="svg", metadata=_NO_METADATA)
    svg = stream.getvalue()
    return Markup(svg[svg.index("<svg") :]), caption
