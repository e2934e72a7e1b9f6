"""Shapes on a canvas measured in points, with y upwards. Colours are names from `COLOURS`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ensembla.plots.style import BLUE, ORANGE, PALETTE

Place = tuple[float, float]

_CLASS_COLOURS = [colour.removeprefix("#") for colour in (ORANGE, BLUE, *PALETTE[2:])]


def _tint(colour: str) -> str:
    return bytes(255 - (255 - part) * 18 // 100 for part in bytes.fromhex(colour)).hex().upper()


COLOURS = {
    "ink": "1C2128",
    "faint": "6E7781",
    "grid": "E1E4E8",
    "paper": "FFFFFF",
    **{f"class{code}": colour for code, colour in enumerate(_CLASS_COLOURS)},
    **{f"tint{code}": _tint(colour) for code, colour in enumerate(_CLASS_COLOURS)},
}


@dataclass(frozen=True)
class Path:
    places: Sequence[Place]
    stroke: str = "ink"
    width: float = 0.6
    # A filled path is closed.
    fill: str = ""
    dashed: bool = False


@dataclass(frozen=True)
class Circle:
    place: Place
    radius: float
    stroke: str = "ink"
    width: float = 0.6
    fill: str = ""


@dataclass(frozen=True)
class Label:
    place: Place
    text: str
    anchor: Literal["start", "middle", "end"] = "middle"
    size: float = 8
    colour: str = "ink"
    upright: bool = True


Shape = Path | Circle | Label


@dataclass
class Drawing:
    title: str
    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)


def text_width(text: str, size: float = 8) -> float:
    """An estimate that holds for both formats' fonts."""
    return len(text) * size * 0.56


def box(left: float, bottom: float, right: float, top: float) -> list[Place]:
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def marker(place: Place, code: int, radius: float) -> Shape:
    """A class's mark, with the area of a circle of this radius. Its shape survives grey print."""
    colour = f"class{code}"
    if code == 1:
        return Circle(place, radius, "paper", 0.4, colour)
    sides, turn = {0: (4, 0.5), 2: (3, 0), 3: (4, 0), 4: (3, 0.5)}.get(code, (code, 0))
    step = math.tau / sides
    reach = radius * math.sqrt(step / math.sin(step))
    angles = [(corner + turn) * step for corner in range(sides)]
    corners = [(place[0] + reach * math.sin(a), place[1] + reach * math.cos(a)) for a in angles]
    return Path(corners, "paper", 0.4, colour)
