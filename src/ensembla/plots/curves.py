"""Lines and points."""

from typing import Any

import numpy as np

from ensembla.plots.style import BLUE, FAINT, GRID, ORANGE, axes, literal

_MOST_POINTS = 800


def by_size(ax: Any, errors: np.ndarray, members: str, measure: str) -> Any:
    """Draw an error against the number of members."""
    ax = axes(ax, f"number of {members}", measure)
    sizes = np.arange(1, len(errors) + 1)
    ax.plot(sizes, errors, color=BLUE, marker="o" if len(errors) <= 20 else "")
    ax.axhline(errors[-1], color=FAINT, linestyle=":")
    ax.xaxis.get_major_locator().set_params(integer=True, nbins=6)
    ax.grid(axis="y", color=GRID)
    return ax


def margins(ax: Any, values: np.ndarray, weights: np.ndarray) -> Any:
    """Draw the cumulative distribution of margins."""
    ax = axes(ax, "margin of the true class", "share of rows at or below")
    edges = np.linspace(-1, 1, 401)
    places = np.searchsorted(edges, values.clip(-1, 1) - 1e-12)
    below = np.bincount(places, weights, len(edges)).cumsum() / weights.sum()
    ax.axvspan(-1, 0, color=ORANGE, alpha=0.08, linewidth=0)
    ax.text(-0.97, 0.95, "outvoted", color=ORANGE, verticalalignment="top")
    ax.step(edges, below, color=BLUE, where="post")
    ax.set(xlim=(-1, 1.01), ylim=(0, 1), xticks=np.linspace(-1, 1, 5))
    return ax


def calibration(
    ax: Any, predicted: np.ndarray, observed: np.ndarray, ranges: tuple[Any, Any], label: Any
) -> Any:
    """Draw frequencies against probabilities, each with the ends of its likely range."""
    subject = "the likeliest class" if label is None else literal(label, 20).replace("\\$", "$")
    ax = axes(ax, f"probability given to {subject}", "how often it was true")
    ax.plot([0, 1], [0, 1], color=FAINT, linestyle=":")
    ax.vlines(predicted, *ranges, color=BLUE, alpha=0.4)
    ax.plot(predicted, observed, color=BLUE, marker="o", markersize=4)
    low = min(predicted.min(), ranges[0].min(), 0.9)
    ends = low - 0.03 * (1 - low), 1 + 0.03 * (1 - low)
    ax.set(xlim=ends, ylim=ends)
    ax.locator_params(nbins=6)
    return ax


def residuals(ax: Any, predicted: np.ndarray, truth: np.ndarray) -> Any:
    """Draw true values against predictions, for an even sample of the rows."""
    ax = axes(ax, "predicted", "true")
    shown = _even_sample(predicted)
    ax.plot(predicted[shown], truth[shown], ".", color=BLUE, alpha=0.35, markeredgewidth=0)
    ends = [predicted.min(), predicted.max()]
    ax.plot(ends, ends, color=FAINT, linestyle=":")
    ax.locator_params(nbins=5)
    return ax


def residual_counts(ax: Any, misses: np.ndarray, weights: np.ndarray) -> Any:
    """Draw the distribution of residuals; the outermost hundredth joins the end bars."""
    ax = axes(ax, "true less predicted", "share of rows")
    reach = np.quantile(np.abs(misses), 0.99) or 1.0
    heights, edges = np.histogram(misses.clip(-reach, reach), 31, (-reach, reach), weights=weights)
    ax.stairs(heights / weights.sum(), edges, color=BLUE, fill=True)
    ax.locator_params(nbins=5)
    return ax


def intervals(ax: Any, ends: np.ndarray, truth: np.ndarray | None, coverage: float) -> Any:
    """Draw intervals in the order of their middles, with any true values."""
    ax = axes(ax, "predicted", "value")
    middles = ends.mean(axis=1)
    shown = _even_sample(middles)
    band = f"{100 * coverage:g}% interval"
    ax.fill_between(middles[shown], *ends[shown].T, color=BLUE, alpha=0.2, linewidth=0, label=band)
    if truth is not None:
        inside = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
        for chosen, colour, word in ((inside, BLUE, "inside"), (~inside, ORANGE, "outside")):
            rows, name = shown[chosen[shown]], f"{chosen.mean():.1%} {word}"
            ax.plot(middles[rows], truth[rows], ".", color=colour, markersize=4, label=name)
    ax.legend(frameon=False)
    return ax


def _even_sample(keys: np.ndarray) -> np.ndarray:
    places = np.linspace(0, len(keys) - 1, min(len(keys), _MOST_POINTS)).astype(np.intp)
    return np.argsort(keys, kind="stable")[places]
