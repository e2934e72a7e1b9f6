"""Which rows each member of a bagged ensemble learns from, and with what weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.inputs.parameters import is_whole, real_number, whole_number
from ensembla.kernels.sampling import Urns, draw_sample

# A unit is drawn at most this often on average, and is given the rest of its weight directly.
# Drawn more often, a heavy row or a rare class would never be out of bag, and never be scored.
_MOST_EXPECTED_DRAWS = 2.0


@dataclass(frozen=True, eq=False)
class Sampling:
    """A way to draw units, which are rows or whole groups; see `Urns` for the last four fields.

    `rows` lists the training rows that have any weight, or is None if all do. The other arrays
    speak of those rows alone: `units` gives each one's unit, and a row drawn k times has the weight
    k * `multipliers[row]`, or k if that is None.
    """

    n_rows: int
    rows: np.ndarray | None
    units: np.ndarray
    multipliers: np.ndarray | None
    bounds: np.ndarray
    draws: np.ndarray
    acceptance: np.ndarray
    replace: bool

    @property
    def urns(self) -> Urns:
        """The same plan, as kernels take it."""
        return Urns(self.bounds.copy(), self.draws.copy(), self.acceptance.copy(), self.replace)

    @property
    def leaves_rows_out(self) -> bool:
        """Whether a member can have out-of-bag rows."""
        return self.replace or int(self.draws.sum()) < int(self.bounds[-1])

    @property
    def row_multipliers(self) -> np.ndarray | None:
        """`multipliers` for every training row."""
        return None if self.multipliers is None else self._for_all_rows(self.multipliers)

    def draws_like(self, other: "Sampling") -> bool:
        """Test whether every seed draws the same rows under both plans."""
        names = "n_rows", "rows", "units", "bounds", "draws", "acceptance", "replace"
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def counts(self, seed: int) -> np.ndarray:
        """Return how often the member with this seed draws each training row."""
        counts = np.empty(self.bounds[-1], np.int32)
        draw_sample(self.urns, np.array([seed], np.uint64), counts)
        return self._for_all_rows(counts[self.units])

    def weights(self, seed: int) -> np.ndarray:
        """Return the weight that the member with this seed gives each training row."""
        factors = self.row_multipliers
        return self.counts(seed) * (1.0 if factors is None else factors)

    def drawn_rows(self, seed: int) -> np.ndarray:
        """Return the member's rows in order, each as often as it is drawn."""
        return np.repeat(np.arange(self.n_rows), self.counts(seed))

    def out_of_bag(self, seed: int) -> np.ndarray:
        """Mark the rows that the member has not seen, nor any row of their group."""
        return self._for_all_rows(np.ones(len(self.units), bool)) & (self.counts(seed) == 0)

    def _for_all_rows(self, values: np.ndarray) -> np.ndarray:
        if self.rows is None:
            return values
        spread = np.zeros(self.n_rows, values.dtype)
        spread[self.rows] = values
        return spread


def plan_sampling(
    n_rows: int,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    *,
    replace: bool = False,
    max_samples: Any = None,
    strata: np.ndarray | None = None,
) -> Sampling:
    """Plan to draw `max_samples` units: a count, a share, or None for as many as there are.

    With replacement, units are drawn in proportion to their weight. With `strata`, a code for each
    row, each stratum gives equally many; a share then refers to the smallest. A group belongs to
    the rarest stratum among its rows.
    """
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    if rows is not None:
        weights, groups, strata = (a if a is None else a[rows] for a in (weights, groups, strata))
    units, sizes = _units_by_stratum(n_rows if rows is None else len(rows), groups, strata)
    draws = np.full(len(sizes), _draws_each(max_samples, sizes, replace), np.int64)
    bounds = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    acceptance = np.empty(0)
    if weights is not None and replace:
        relative = np.maximum(weights / weights.max(), 1e-200)
        weights, acceptance, draws = _draw_by_weight(relative, units, bounds, draws)
    return Sampling(n_rows, rows, units, weights, bounds, draws, acceptance, bool(replace))


def _units_by_stratum(
    n_rows: int, groups: np.ndarray | None, strata: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Number the units so that each stratum's stand together; return the strata's sizes too."""
    units = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    if strata is None:
        return units.astype(np.uint32), np.array([n_units])
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    unit_strata = np.full(n_units, len(rarity))
    np.minimum.at(unit_strata, units, rarity[strata])
    renumbered = np.argsort(np.argsort(unit_strata, kind="stable"))
    return renumbered[units].astype(np.uint32), np.unique(unit_strata, return_counts=True)[1]


def _draws_each(max_samples: Any, sizes: np.ndarray, replace: bool) -> int:
    smallest = int(sizes.min())
    if max_samples is None:
        return smallest
    if is_whole(max_samples):
        draws = whole_number("max_samples", max_samples, 1) // len(sizes)
    else:
        draws = int(real_number("max_samples", max_samples, 0, ends="()") * smallest)
    if draws > (2**30 if replace else smallest):
        raise ValueError(
            f"max_samples={max_samples} asks for {draws:,} draws "
            f"{'with' if replace else 'without'} replacement from {smallest:,} rows or groups."
        )
    return max(1, draws)


def _draw_by_weight(
    weights: np.ndarray, units: np.ndarray, bounds: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """Return multipliers, acceptance and draws that give each row its weight on average."""
    if weights.min() == 1:
        return None, np.empty(0), draws
    sizes, firsts = np.diff(bounds), bounds[:-1]
    unit_weights = np.bincount(units, weights) / np.bincount(units)
    expected = unit_weights * np.repeat(draws / np.add.reduceat(unit_weights, firsts), sizes)
    rates = np.minimum(
        expected, _MOST_EXPECTED_DRAWS * np.repeat(np.maximum(draws / sizes, 1), sizes)
    )
    acceptance = rates / np.repeat(np.maximum.reduceat(rates, firsts), sizes)
    draws = np.maximum(1, np.rint(np.add.reduceat(rates, firsts))).astype(np.int64)
    multipliers = weights / unit_weights[units] * (expected / rates)[units]
    return None if np.allclose(multipliers, 1, rtol=1e-12) else multipliers, acceptance, draws
