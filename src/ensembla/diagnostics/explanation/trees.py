"""Printing and plotting one tree."""

from collections.abc import Iterator
from typing import Any

from ensembla.diagnostics.explanation.conditions import WordedTree
from ensembla.diagnostics.panels import panel_of
from ensembla.inputs.parameters import whole_number
from ensembla.runtime.text import printable

_FOOTNOTE = "* Missing values go this way."
_MOST_DRAWN_LEAVES = 64


def export_text(model: Any, tree: int = 0, *, max_depth: int | None = 6) -> str:
    """Write out a decision tree, or the one at position `tree` in an ensemble.

    Splits below `max_depth` are left out; None shows all.
    """
    worded = _worded(model, tree)
    lines, indents = [f"all rows → {worded.verdict(0)}"], {0: ""}
    for node, is_cut_off in list(_walk(worded, max_depth))[1:]:
        parent = worded.nodes.parent[node]
        is_last = node == worded.children(parent)[1]
        indents[node] = indents[parent] + ("   " if is_last else "│  ")
        line = f"{indents[parent]}{'└─' if is_last else '├─'} {worded.column(node).name} "
        line += _branch(worded, node)
        if is_cut_off or not worded.children(node):
            line += f" → {worded.verdict(node)}{', split further' * is_cut_off}"
        lines.append(line)
    return "\n".join(map(printable, lines + [_FOOTNOTE] * (len(lines) > 1)))


def plot_tree(model: Any, tree: int = 0, *, max_depth: int | None = 3, ax: Any = None) -> Any:
    """Draw a decision tree, or the one at position `tree` in an ensemble; return the axes.

    Splits below `max_depth` are left out; None shows all.
    """
    from ensembla.plots.tree import Box, draw_tree

    worded, boxes = _worded(model, tree), {}
    values = worded.nodes.flat_value
    for node, is_cut_off in _walk(worded, max_depth):
        condition = [worded.column(node).name, _branch(worded, node)] if node else ["all rows"]
        verdict = worded.verdict(node).removesuffix(")").rsplit(" (", 1)
        if worded.labels and not worded.is_step:
            colour, strength = int(values[node].argmax()), values[node].max() ** 2
        else:
            gap = values[node, 0] - values[0, 0]
            colour, strength = int(gap < 0), abs(gap) / (abs(values - values[0]).max() or 1) + 0.1
        boxes[node] = Box(condition, verdict, colour, min(1.0, strength), is_cut_off, [])
        if node:
            boxes[worded.nodes.parent[node]].children.append(boxes[node])
        if len(boxes) >= 2 * _MOST_DRAWN_LEAVES:
            raise ValueError(f"A plot holds up to {_MOST_DRAWN_LEAVES} leaves. Lower max_depth.")
    return draw_tree(ax, boxes[0], _FOOTNOTE)


def _worded(model: Any, position: int) -> WordedTree:
    panel = panel_of(model)
    position = whole_number("tree", position, 0)
    if panel.trees is None:
        raise ValueError(
            f"This {type(model).__name__} is not made of ensembla's trees. "
            "If one of its members is, pass that."
        )
    if position >= (count := len(panel.trees.trees)):
        raise ValueError(f"There is no tree {position}: they go from 0 to {count - 1}.")
    return WordedTree(panel, position)


def _walk(worded: WordedTree, max_depth: int | None) -> Iterator[tuple[int, bool]]:
    """Yield the nodes in reading order, and whether each one's children are left out."""
    limit = None if max_depth is None else whole_number("max_depth", max_depth, 0)
    waiting = [(0, 0)]
    while waiting:
        node, depth = waiting.pop()
        children = worded.children(node)
        yield node, bool(children) and depth == limit
        if depth != limit:
            waiting += [(child, depth + 1) for child in reversed(children)]


def _branch(worded: WordedTree, node: int) -> str:
    condition = worded.condition(node)
    return condition + " *" * (worded.takes_missing(node) and condition != "is missing")
