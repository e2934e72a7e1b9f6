"""Maps of points with one or two features, with a classifier's boundaries and regions."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from functools import partial

from ensembla.rules.vote import ABSTAIN
from ensembla.worked.pictures.axes import Axis, Frame, LegendEntry
from ensembla.worked.pictures.shapes import Circle, Drawing, Label, Path, Place, box, marker
from ensembla.worked.problem.data import Data
from ensembla.worked.problem.fields import Point
from ensembla.worked.problem.rule_text import Rule

_MOST_NAMED_POINTS = 30
# Regions grow as the square of the boundaries.
MOST_BOUNDARIES = 60


def can_map(data: Data) -> bool:
    return bool(data.points and data.y and data.classes) and len(data.features) <= 2


def point_map(
    data: Data,
    title: str,
    *,
    rules: Sequence[Rule] = (),
    classify: Callable[[Point], int] | None = None,
    weights: Sequence[Fraction] = (),
    ringed: Collection[int] = (),
    outlined: bool = True,
) -> Drawing:
    """`classify` colours the regions between the rules' lines; a mark's area is its weight."""
    frame = _frame(data, title)
    lines = list(dict.fromkeys(Rule(rule.coefficients, ">", rule.threshold) for rule in rules))
    outline = box(frame.x.low, frame.y.low, frame.x.high, frame.y.high)
    if classify and len(lines) <= MOST_BOUNDARIES:
        for cell in _cells(outline, lines):
            centre = [Fraction(sum(axis) / len(cell)) for axis in zip(*cell, strict=True)]
            code = int(classify(centre[: len(data.features)]))
            colour = "grid" if code == ABSTAIN else f"tint{code}"
            frame.add(Path([frame.place(*corner) for corner in cell], colour, 0.5, colour))
    for line in lines if outlined else ():
        ends = [place for place, side in _crossed(outline, line) if side == 0]
        if len(ends) == 2:
            frame.add(Path([frame.place(*end) for end in ends], "ink", 0.7, dashed=len(lines) > 1))
    _add_points(frame, data, weights, ringed)
    return frame.finish()


def _frame(data: Data, title: str) -> Frame:
    axes = []
    for name, values in zip(
        data.features, zip(*data.points, *data.queries, strict=True), strict=True
    ):
        low, high = float(min(values)), float(max(values))
        margin = max((high - low) * 0.2, abs(high) * 1e-9) if high > low else max(1, abs(high) / 9)
        axes.append(Axis(name, low - margin, high + margin))
    legend: list[LegendEntry] = [
        (name, partial(marker, code=code, radius=3)) for code, name in enumerate(data.class_names)
    ]
    if data.queries:
        legend.append(("query", _cross))
    return Frame(title, axes[0], axes[1] if len(axes) == 2 else None, legend)


def _add_points(
    frame: Frame, data: Data, weights: Sequence[Fraction], ringed: Collection[int]
) -> None:
    count = len(data.points)
    usual = 5 if count <= 12 else 3.5 if count <= 40 else 2.5
    for row, point in enumerate(data.points):
        x, y = frame.place(*_flat(point))
        radius = max(1.2, usual * math.sqrt(weights[row] * count)) if weights else usual
        frame.add(marker((x, y), data.y[row], radius))
        if row in ringed:
            radius = radius * 1.25 + 2
            frame.add(Circle((x, y), radius, "ink", 0.9))
        if count <= _MOST_NAMED_POINTS:
            frame.add(Label((x, y + radius + 5.5), data.names[row][:12], size=7))
    for index, query in enumerate(data.queries):
        x, y = frame.place(*_flat(query))
        frame.add(_cross((x, y)), Label((x, y - 8.5), f"q{index + 1}", size=7))


def _cross(place: Place) -> Path:
    x, y = place
    strokes = [(x - 3, y - 3), (x + 3, y + 3), (x, y), (x - 3, y + 3), (x + 3, y - 3)]
    return Path(strokes, "ink", 1)


def _flat(values: Sequence[Fraction]) -> Place:
    return float(values[0]), float(values[1]) if len(values) > 1 else 0.0


def _cells(outline: list[Place], lines: Sequence[Rule]) -> list[list[Place]]:
    """The convex pieces that the lines cut the outline into."""
    cells = [outline]
    for line in lines:
        pieces = []
        for cell in cells:
            walk = list(_crossed(cell, line))
            for wanted in {side for _, side in walk if side} or {0}:
                pieces.append([place for place, side in walk if side in (0, wanted)])
        cells = pieces
    return cells


def _crossed(polygon: list[Place], line: Rule) -> Iterator[tuple[Place, int]]:
    """Walk round a polygon: its corners and the line's crossings, each with its side (0 on it)."""
    (a, b), threshold = _flat(line.coefficients), float(line.threshold)
    heights = [a * x + b * y - threshold for x, y in polygon]
    for index, (x, y) in enumerate(polygon):
        following = (index + 1) % len(polygon)
        here, there = heights[index], heights[following]
        yield (x, y), (here > 0) - (here < 0)
        if here * there < 0:
            share, (next_x, next_y) = here / (here - there), polygon[following]
            yield (x + share * (next_x - x), y + share * (next_y - y)), 0
