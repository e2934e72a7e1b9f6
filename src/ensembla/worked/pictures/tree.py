"""A tree from the root down, as a drawing and as plain text."""

from collections.abc import Iterator
from dataclasses import dataclass

from ensembla.runtime.text import clipped
from ensembla.worked.pictures.shapes import Drawing, Label, Path, Place, box, text_width

MOST_LEAVES = 12
_LEVEL, _LINE = 46, 10


@dataclass(frozen=True)
class Box:
    """A node: its lines of text, and either no children or those for yes and no."""

    lines: list[str]
    children: tuple["Box", ...] = ()
    fill: str = "paper"

    def walk(self, depth: int = 0) -> Iterator[tuple["Box", int]]:
        yield self, depth
        for child in self.children:
            yield from child.walk(depth + 1)

    @property
    def width(self) -> float:
        return max(text_width(clipped(line, 40)) for line in self.lines) + 12


def tree_drawing(title: str, root: Box) -> Drawing:
    nodes = list(root.walk())
    slot = max(node.width for node, _ in nodes) + 8
    leaves = sum(not node.children for node, _ in nodes)
    height = max(depth * _LEVEL + len(node.lines) * _LINE for node, depth in nodes) + 12
    drawing = Drawing(title, leaves * slot, height)
    _draw(root, height - 2, (slot * (index + 0.5) for index in range(leaves)), drawing)
    return drawing


def tree_sketch(node: Box, indent: str = "") -> str:
    lines = [", ".join(node.lines)]
    branches = ("├─ yes: ", "│       "), ("└─ no:  ", "        ")
    for child, (branch, below) in zip(node.children, branches, strict=False):
        lines.append(indent + branch + tree_sketch(child, indent + below))
    return "\n".join(lines)


def _draw(node: Box, top: float, slots: Iterator[float], drawing: Drawing) -> Place:
    """Draw a subtree and return the middle of its root's upper edge."""
    below = [_draw(child, top - _LEVEL, slots, drawing) for child in node.children]
    x = (below[0][0] + below[1][0]) / 2 if below else next(slots)
    bottom = top - len(node.lines) * _LINE - 7
    for end, word, side in zip(below, ("yes", "no"), (-1, 1), strict=False):
        beside = ((x + end[0]) / 2 + side * 6, (bottom + end[1]) / 2 + 4)
        drawing.shapes.append(Path([(x, bottom), end], "faint"))
        drawing.shapes.append(Label(beside, word, "end" if side < 0 else "start", 7, "faint"))
    outline = box(x - node.width / 2, bottom, x + node.width / 2, top)
    drawing.shapes.append(Path(outline, "ink" if below else "faint", fill=node.fill))
    for index, line in enumerate(node.lines):
        drawing.shapes.append(Label((x, top - 8.5 - index * _LINE), clipped(line, 40)))
    return x, top
