"""Bar charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ensembla.plots.style import BLUE, FAINT, INK, ORANGE, axes, literal


def ranked(ax: Any, names: Sequence[str], amounts: Any, measure: str, errors: Any = None) -> Any:
    """Draw named amounts from the top down, each ± 2 standard errors if these are given."""
    ax = axes(ax, measure, size=(6, 1 + 0.28 * len(names)))
    colours = [BLUE if amount >= 0 else ORANGE for amount in amounts]
    reach = None if errors is None else 2 * np.asarray(errors)
    ax.barh(range(len(names)), amounts, color=colours, xerr=reach, ecolor=INK)
    ax.set_yticks(range(len(names)), list(map(literal, names)))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, color=FAINT, linewidth=0.8)
    return ax


def bias_and_variance(ax: Any, name: str, bias: float, variance: float, measure: str) -> Any:
    """Add a bar of two parts below any that the axes hold already."""
    ax = axes(ax, measure, size=(6, 2.4))
    place = len(ax.containers) // 2
    names = [label.get_text() for label in ax.get_yticklabels()][:place]
    parts = ax.barh(place, bias, color=BLUE), ax.barh(place, variance, left=bias, color=ORANGE)
    ax.set_yticks(range(place + 1), [*names, literal(name)])
    ax.set_ylim(place + 0.6, -0.6)
    words = "bias and noise", "variance"
    ax.legend(parts, words, frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def set_sizes(ax: Any, sizes: np.ndarray, is_covered: np.ndarray | None, coverage: float) -> Any:
    """Draw how many rows have a set of each size, and how many of these miss the truth."""
    ax = axes(ax, f"classes in the {100 * coverage:g}% set", "rows")
    counts = np.bincount(sizes)[1:]
    places = np.arange(1, len(counts) + 1)
    ax.bar(places, counts, color=BLUE)
    if is_covered is not None:
        missed = np.bincount(sizes, ~is_covered)[1:]
        ax.bar(places, missed, color=ORANGE, label=f"{1 - is_covered.mean():.1%} miss the truth")
        ax.legend(frameon=False)
    ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    return ax
