"""Members beside each other."""

from typing import Any

import numpy as np

from ensembla.plots.style import BLUE, GREEN, GRID, ORANGE, axes, literal

_MOST_NAMED = 15


def errors(
    ax: Any, names: list[str], amounts: np.ndarray, marks: dict[str, float], measure: str
) -> Any:
    """Draw each member's error, or their distribution if they are many, with two marks."""
    if len(names) <= _MOST_NAMED:
        ax = axes(ax, measure)
        ax.plot(amounts, range(len(names)), "o", color=BLUE)
        ax.set_yticks(range(len(names)), [literal(name, 20) for name in names])
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.grid(axis="y", color=GRID)
    else:
        ax = axes(ax, measure, "members")
        known = amounts[~np.isnan(amounts)]
        ax.stairs(*np.histogram(known, 40, (0, 1.02 * known.max() or 1)), color=BLUE, fill=True)
    for (name, amount), colour, line in zip(marks.items(), (ORANGE, GREEN), "-:", strict=True):
        ax.axvline(amount, color=colour, linestyle=line, linewidth=2, label=name)
    ax.locator_params(axis="x", nbins=5)
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.45, 1))
    return ax


def pairs(ax: Any, names: list[str], table: np.ndarray, measure: str) -> Any:
    """Draw a number between −1 and 1 for each pair of members."""
    ax = axes(ax, size=(5.5, 4.4))
    image = ax.imshow(table, cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
    if len(names) <= _MOST_NAMED:
        labels = [literal(name, 20) for name in names]
        ax.set_xticks(range(len(names)), labels, rotation=45, horizontalalignment="right")
        ax.set_yticks(range(len(names)), labels)
    ax.figure.colorbar(image, ax=ax, label=measure)
    return ax
