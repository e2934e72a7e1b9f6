"""Redraw the manual's pictures from the examples: python docs/pictures/remake.py"""

from pathlib import Path

from ensembla.worked.document.model import Figure
from ensembla.worked.methods import work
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
    for name in TITLES:
        (HERE / f"{name}.svg").write_text(picture(name), encoding="utf-8")
