"""Line charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ensembla.worked.pictures.axes import Axis, Frame
from ensembla.worked.pictures.shapes import Circle, Drawing, Path, Place


@dataclass(frozen=True)
class Curve:
    name: str
    places: Sequence[Place]
    dashed: bool = False
    dots: Sequence[Place] = ()


def chart(title: str, x: Axis, y: Axis, curves: Sequence[Curve]) -> Drawing:
    colours = [f"class{(1, 0, 2, 3, 4, 5, 6, 7)[index % 8]}" for index in range(len(curves))]
    pairs = list(zip(curves, colours, strict=True))
    frame = Frame(title, x, y, [(c.name, partial(_sample, c, colour)) for c, colour in pairs])
    for value, _ in y.ticks():
        frame.add(Path([frame.place(x.low, value), frame.place(x.high, value)], "grid", 0.4))
    for curve, colour in pairs:
        frame.add(Path([frame.place(*p) for p in curve.places], colour, 1.2, dashed=curve.dashed))
        frame.add(*(Circle(frame.place(*dot), 2.4, "paper", 0.4, colour) for dot in curve.dots))
    return frame.finish()


def _sample(curve: Curve, colour: str, place: Place) -> Path:
    x, y = place
    return Path([(x - 5, y), (x + 5, y)], colour, 1.2, dashed=curve.dashed)
