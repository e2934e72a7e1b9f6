"""Redraw the manual's pictures from the examples: python docs/pictures/remake.py"""

from pathlib import Path

import numpy as np

from ensembla import GradientBoostingRegressor
from ensembla.worked.document.model import Figure
from ensembla.worked.methods import work
from ensembla.worked.pictures.axes import Axis
from ensembla.worked.pictures.curves import Curve, chart
from ensembla.worked.pictures.shapes import Drawing
from ensembla.worked.pictures.svg import pixels, to_svg
from ensembla.worked.problem.reading import read

HERE = Path(__file__).parent
MARGIN = 8

# For each example, the titles of the drawings to show.
TITLES = {
    "adaboost": [
        "Round 1: h2, x1 ≤ −0.5",
        "Round 2: h3, x1 > 0.5",
        "Round 3: h5, x2 > −0.5",
        "The ensemble after round 3",
    ],
    "forest": ["T1", "T2", "The forest"],
    "majority": ["By the voters' error", "By their number"],
    "bootstrap": ["A row left out"],
}


def picture(name: str) -> str:
    blocks = work(read(HERE.parents[1] / "examples" / f"{name}.toml")).blocks()
    figures = [block for block in blocks if isinstance(block, Figure)]
    drawings = {drawing.title: drawing for figure in figures for drawing in figure.drawings}
    return side_by_side([drawings[title] for title in TITLES[name]])


def gradient_boosting() -> str:
    """The example that its page works by hand, and where more rounds lead."""
    x, y = np.array([[1.0], [2], [3], [4]]), [1, 3, 7, 13]
    model = GradientBoostingRegressor(
        n_estimators=8, learning_rate=0.5, max_depth=1, l2_regularization=0, subsample=1
    ).fit(x, y)
    stages = [np.full(len(y), model.baseline_), *model.staged_predict(x)]
    points = list(zip(x[:, 0], y, strict=True))
    axes = Axis("x", 0.5, 4.5, whole_ticks=True), Axis("score", 0, 14)
    drawings = []
    for last in (1, 2, 8):
        before, after = steps(stages[last - 1]), steps(stages[last])
        curves = [Curve("after", after), Curve("y", points[:1], dots=points)]
        curves.append(Curve("before", before, dashed=True))
        drawings.append(chart(f"Round {last}", *axes, curves))
    return side_by_side(drawings)


def steps(scores: np.ndarray) -> list[tuple[float, float]]:
    return [(x + side, score) for x, score in enumerate(scores, 1) for side in (-0.5, 0.5)]


def side_by_side(drawings: list[Drawing]) -> str:
    """On a white card, which reads the same on a light page and on a dark one."""
    sizes = [pixels(drawing) for drawing in drawings]
    height = max(tall for _, tall in sizes) + 2 * MARGIN
    parts, x = [], MARGIN
    for drawing, (wide, tall) in zip(drawings, sizes, strict=True):
        parts.append(f'<g transform="translate({x} {(height - tall) // 2})">{to_svg(drawing)}</g>')
        x += wide + MARGIN
    size = f'width="{x}" height="{height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {x} {height}" {size}>'
    return "\n".join([opening, f'<rect {size} rx="8" fill="#fff"/>', *parts, "</svg>\n"])


if __name__ == "__main__":
    pictures = {name: picture(name) for name in TITLES} | {"gradient-boosting": gradient_boosting()}
    for name, text in pictures.items():
        (HERE / f"{name}.svg").write_text(text, encoding="utf-8")
