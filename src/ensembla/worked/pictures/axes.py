"""A frame with ticks, axis names and a legend, shared by maps of points and by curves."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ensembla.runtime.text import clipped
from ensembla.worked.pictures.shapes import Drawing, Label, Path, Place, Shape, box, text_width

_WIDTH, _LEFT, _RIGHT = 222, 40, 212
_LEGEND_LINE = 11

# A name, and what draws its sample at a place.
LegendEntry = tuple[str, Callable[[Place], Shape]]


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    whole_ticks: bool = False

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> Iterator[tuple[float, str]]:
        rough = max((self.high - self.low) / 6, self.whole_ticks)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        for index in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1):
            yield index * step, f"{index * step:.6g}".replace("-", "−")


class Frame:
    """Without a vertical axis it is a strip, for points on a line."""

    def __init__(self, title: str, x: Axis, y: Axis | None, legend: Sequence[LegendEntry]) -> None:
        self.x, self.y = x, y or Axis("", -1, 1)
        legend_shapes, legend_height = _legend(legend)
        self.bottom = legend_height + 28
        self.top = self.bottom + (_RIGHT - _LEFT if y else 48)
        self.drawing = Drawing(title, _WIDTH, self.top + 18, legend_shapes)

    def place(self, x: float, y: float) -> Place:
        across, up = self.x.share(x), self.y.share(y)
        return _LEFT + across * (_RIGHT - _LEFT), self.bottom + up * (self.top - self.bottom)

    def add(self, *shapes: Shape) -> None:
        self.drawing.shapes.extend(shapes)

    def finish(self) -> Drawing:
        middle, bottom, top = (_LEFT + _RIGHT) / 2, self.bottom, self.top
        corners = box(_LEFT, bottom, _RIGHT, top)
        self.add(
            Path([*corners, corners[0]], "faint"),
            Label((middle, top + 9), clipped(self.drawing.title, 38), size=9),
            Label((middle, bottom - 20), self.x.name),
        )
        for value, text in self.x.ticks():
            x, _ = self.place(value, self.y.low)
            self.add(Path([(x, bottom), (x, bottom - 3)], "faint"))
            self.add(Label((x, bottom - 9), text, size=7, colour="faint"))
        if self.y.name:
            self.add(Label((7, (bottom + top) / 2), self.y.name, upright=False))
            for value, text in self.y.ticks():
                _, y = self.place(self.x.low, value)
                self.add(Path([(_LEFT, y), (_LEFT - 3, y)], "faint"))
                self.add(Label((_LEFT - 5, y), text, "end", 7, "faint"))
        return self.drawing


def _legend(entries: Sequence[LegendEntry]) -> tuple[list[Shape], float]:
    lines: list[list[tuple[float, LegendEntry]]] = [[]]
    x: float = _LEFT
    for name, sample in entries:
        name = clipped(name, 36)
        width = 22 + text_width(name, 7.5)
        if lines[-1] and x + width > _WIDTH + 8:
            lines.append([])
            x = _LEFT
        lines[-1].append((x, (name, sample)))
        x += width
    shapes: list[Shape] = []
    for index, line in enumerate(reversed(lines)):
        y = 7 + index * _LEGEND_LINE
        for x, (name, sample) in line:
            shapes += [sample((x + 5, y)), Label((x + 13, y), name, "start", 7.5)]
    return shapes, len(lines) * _LEGEND_LINE + 2
