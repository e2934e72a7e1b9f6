"""A tree from left to right, which leaves room for long names."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from matplotlib.colors import to_rgb

from ensembla.plots.style import FAINT, INK, PALETTE, axes, literal

_COLUMN_INCHES, _LINE_INCHES, _FONT_SIZE = 2.5, 0.72, 8.5


class Box(NamedTuple):
    """A node: the lines that lead to it and that it predicts, and its tint from the palette."""

    condition: list[str]
    verdict: list[str]
    colour: int
    strength: float
    goes_on: bool
    children: list["Box"]


def draw_tree(ax: Any, root: Box, footnote: str) -> Any:
    """Draw the boxes, in a font that suits the size of the axes."""
    placed: list[tuple[Box, int, float, list[float]]] = []
    _place(root, 0, count(), placed)
    width = max(depth for _, depth, _, _ in placed) + 1
    height = max(line for _, _, line, _ in placed) + 1.3
    ax = axes(ax, size=(width * _COLUMN_INCHES, height * _LINE_INCHES))
    ax.set(xlim=(-0.5, width - 0.45), ylim=(height - 0.5, -0.5))
    ax.set_axis_off()
    inches = ax.get_position().size * ax.figure.get_size_inches()
    room = 1.25 * min(inches[0] / width / _COLUMN_INCHES, inches[1] / height / _LINE_INCHES)
    font = {"fontsize": _FONT_SIZE * min(1.0, room), "color": INK, "verticalalignment": "center"}
    for box, depth, line, below in placed:
        for end in below:
            xs = [depth, depth + 0.5, depth + 0.5, depth + 1]
            ax.plot(xs, [line, line, end, end], color=FAINT, linewidth=1)
        if box.goes_on:
            ax.plot([depth, depth + 0.55], [line, line], color=FAINT, linestyle=":")
        full = to_rgb(PALETTE[box.colour % len(PALETTE)])
        tint = [1 - 0.4 * box.strength * (1 - part) for part in full]
        lines = [*box.condition, f"{literal(box.verdict[0], 16)}: {box.verdict[1]}"]
        text = "\n".join([*(literal(each, 30) for each in lines[:-1]), lines[-1]])
        frame = {"boxstyle": "round,pad=0.35", "facecolor": tint, "edgecolor": FAINT}
        ax.text(depth, line, text, horizontalalignment="center", bbox=frame, **font)
    if root.children:
        ax.text(-0.45, height - 0.7, footnote, **font)
    return ax


def _place(box: Box, depth: int, lines: Iterator[int], placed: list[Any]) -> float:
    below = [_place(child, depth + 1, lines, placed) for child in box.children]
    line = sum(below) / len(below) if below else next(lines)
    placed.append((box, depth, line, below))
    return line
