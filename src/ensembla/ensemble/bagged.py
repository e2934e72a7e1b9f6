"""What forests and bagging share: drawing samples, growing trees on them, and out-of-bag scores."""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError

from ensembla.inputs.outputs import Outputs
from ensembla.inputs.parameters import draw_seeds, flag, whole_number
from ensembla.inputs.schema import Matrix
from ensembla.runtime.backend import Backend, active_backend
from ensembla.runtime.progress import progress_bar
from ensembla.runtime.threads import even_slices, run_tasks, thread_count
from ensembla.tree.averaging import Averaging
from ensembla.tree.recipe import Recipe
from ensembla.tree.sampling import Sampling
from ensembla.tree.trees import Joiner, Trees, join_trees

# Enough batches that a slow or lost worker holds up little.
_BATCHES_PER_CORE = 32


class Bagged(Averaging):
    """An ensemble whose member i learns from the sample that `sampling_` draws with `seeds_[i]`.

    After a fit on a Dask collection there is no `sampling_`: it would be as long as the table.
    """

    n_estimators: int
    oob_score: bool | Callable[[Any, Any], float]
    warm_start: bool
    n_jobs: int | None
    random_state: Any
    verbose: int
    sampling_: Sampling
    seeds_: np.ndarray
    estimators_: Any

    # Under metadata routing, groups that are at hand are always wanted.
    __metadata_request__fit: ClassVar = {"groups": True}

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew, each as often as it was drawn."""
        self._require_sampling()
        return [self.sampling_.drawn_rows(seed) for seed in self.seeds_]

    @property
    def estimators_oob_samples_(self) -> list[np.ndarray]:
        """The rows that each member has not seen."""
        self._require_sampling()
        return [np.flatnonzero(self.sampling_.out_of_bag(seed)) for seed in self.seeds_]

    def __len__(self) -> int:
        self._require_fitted("seeds_")
        return len(self.seeds_)

    def __getitem__(self, position: Any) -> Any:
        return self.estimators_[position]

    def __bool__(self) -> bool:
        return True

    def _require_sampling(self) -> None:
        self._require_fitted("seeds_")
        if "sampling_" not in vars(self):
            raise NotFittedError("This model was fitted on a Dask collection, and lists no rows.")

    def _plan_members(self, sampling: Sampling) -> np.ndarray:
        """Set `sampling_` and `seeds_`; return the seeds of the members that are still to fit."""
        n_members = whole_number("n_estimators", self.n_estimators, 1)
        earlier = vars(self).get("seeds_", np.empty(0, np.int64))
        if n_members < len(earlier):
            raise ValueError(
                f"n_estimators={n_members} must be larger or equal to "
                f"len(estimators_)={len(earlier)} when warm_start==True."
            )
        if callable(self.oob_score) or flag("oob_score", self.oob_score):
            if not sampling.leaves_rows_out:
                raise ValueError(
                    "Out of bag estimation is only available if rows are left out: "
                    "set bootstrap=True, or oob_score=False."
                )
            before = vars(self).get("sampling_")
            if len(earlier) and not (before and sampling.draws_like(before)):
                raise ValueError(
                    "oob_score with warm_start needs the same rows and sampling as before."
                )
        fresh = draw_seeds(self.random_state, n_members)[len(earlier) :]
        if not len(fresh):
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new members.",
                stacklevel=4,
            )
        self.sampling_, self.seeds_ = sampling, np.concatenate([earlier, fresh])
        return fresh

    def _grow_trees(
        self, recipe: Recipe, seeds: np.ndarray, allowed_columns: np.ndarray | None = None
    ) -> None:
        """Add one tree per seed to `trees_`."""
        n_threads = thread_count(self.n_jobs)
        with progress_bar("Growing trees", len(seeds), self.verbose) as advance:
            if backend := active_backend():
                grown = _grow_on(backend, recipe, seeds, allowed_columns, advance)
            else:
                grown = recipe.grow(seeds, n_threads, allowed_columns, advance)
        self._adopt_trees(join_trees([self.trees_, grown]) if "trees_" in vars(self) else grown)

    @cached_property
    def _in_bag_bits(self) -> np.ndarray:
        """For each member, a packed row of bits that marks the rows it must not be scored on."""

        def bits(seed: int) -> np.ndarray:
            return np.packbits(~self.sampling_.out_of_bag(seed), bitorder="little")

        n_threads = thread_count(self.n_jobs) if self.sampling_.n_rows > 20_000 else 1
        return np.array(run_tasks(bits, self.seeds_.tolist(), n_threads))

    def _out_of_bag_sums(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return each training row's sum over the trees that left it out, and their number."""
        n_rows = self.sampling_.n_rows
        counts = np.full(n_rows, len(self.seeds_))
        for bits in self._in_bag_bits:
            counts -= np.unpackbits(bits, count=n_rows, bitorder="little")
        return self._predictor.sums(matrix, self.n_jobs, self._in_bag_bits), counts

    def _score_out_of_bag(
        self, sums: np.ndarray, counts: np.ndarray, outputs: Outputs, weights: np.ndarray | None
    ) -> None:
        """Set the `oob_` attributes. Rows that no member left out are NaN, and are not scored."""
        covered = counts > 0
        means = sums / np.where(covered, counts, np.nan)[:, None]
        self.oob_coverage_ = float(covered.sum() / len(self.sampling_.units))
        self.oob_score_ = self._score_means(means, covered, outputs, weights)
        if not outputs.classes:
            self.oob_prediction_ = self._decide(means)
        elif self.n_outputs_ == 1:
            self.oob_decision_function_ = means
        else:
            widths = np.array(outputs.widths)
            shares = np.zeros((len(means), len(widths), widths.max()))
            shares[:, np.arange(widths.max()) < widths[:, None]] = means
            self.oob_decision_function_ = shares.transpose(0, 2, 1)

    def _score_means(
        self, means: np.ndarray, covered: np.ndarray, outputs: Outputs, weights: np.ndarray | None
    ) -> float:
        """Score the covered rows: by `oob_score` if it is a function, else accuracy or R²."""
        if not covered.any():
            return np.nan
        predicted = self._decide(means[covered])
        table = outputs.table[covered]
        truth = np.concatenate(outputs.classes)[table] if outputs.classes else table
        if callable(self.oob_score):
            return self.oob_score(truth.reshape(predicted.shape), predicted)
        predicted, weights = (
            predicted.reshape(truth.shape),
            weights if weights is None else weights[covered],
        )
        if outputs.classes:
            return float(np.average((predicted == truth).all(axis=1), weights=weights))
        from sklearn.metrics import r2_score

        return float(r2_score(truth, predicted, sample_weight=weights))


def _grow_on(
    backend: Backend,
    recipe: Recipe,
    seeds: np.ndarray,
    allowed_columns: np.ndarray | None,
    advance: Callable[[int], None],
) -> Trees:
    batches, joiner = (
        even_slices(len(seeds), _BATCHES_PER_CORE * backend.n_cores),
        Joiner(len(seeds)),
    )
    masks = [None if allowed_columns is None else allowed_columns[batch] for batch in batches]

    def take(number: int, trees: Trees) -> None:
        joiner.add(number, trees)
        advance(len(trees))

    backend.run(
        [partial(_grow, seeds[b], m) for b, m in zip(batches, masks, strict=True)], recipe, take
    )
    return joiner.joined()


def _grow(seeds: np.ndarray, allowed_columns: np.ndarray | None, recipe: Recipe) -> Trees:
    return recipe.grow(seeds, 1, allowed_columns)
