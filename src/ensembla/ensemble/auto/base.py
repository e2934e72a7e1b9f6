"""Fitting and applying an automatic ensemble; `estimators.py` holds the public classes."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags

from ensembla.ensemble.auto.blend import Blend
from ensembla.ensemble.auto.candidate import Candidate
from ensembla.ensemble.auto.judging import HeldOut, Judge, Rule
from ensembla.ensemble.auto.metrics import Metric
from ensembla.ensemble.auto.roster import MEMBERS, choose_candidates
from ensembla.ensemble.auto.schedule import plan_schedule, read_times
from ensembla.ensemble.auto.trials import Trials, refit
from ensembla.ensemble.copies import Repeats, find_repeats, with_copies
from ensembla.ensemble.outputs import member_output
from ensembla.ensemble.training import Training, read_training
from ensembla.inputs.estimator import TableEstimator, replacing_fit
from ensembla.inputs.parameters import ParameterError, draw_seeds, flag, one_of, real_number
from ensembla.runtime.threads import core_budget, thread_count

_MOST_SPARSE_CELLS = 200_000_000
# The share of a time limit that is kept back for choosing and scoring the weights.
_JUDGING_SHARE = 0.05


class AutoEnsemble(TableEstimator):
    """Members learn from the encoded matrix, and know classes by their codes."""

    _metrics: ClassVar[tuple[str, ...]]
    __metadata_request__fit: ClassVar = {"groups": True, "times": True}

    estimators_: list[Any]
    estimator_names_: list[str]
    blend_: Blend
    held_out_: HeldOut
    leaderboard_: list[dict[str, Any]]

    def __init__(
        self,
        *,
        metric: str | None = None,
        time_limit: float | None = None,
        members: list[str] | None = None,
        group_copies: bool = True,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    @replacing_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Self:
        """Try the members, combine those that help, and refit them on all rows.

        Rows of one of the `groups` are held back together. With `times` (dates or numbers, one per
        row, in any order), later rows are predicted from earlier ones. A row of weight 0 is as good
        as absent.
        """
        start = perf_counter()
        self._check_parameters()
        matrix = _dense(self._learn_schema(X, self.categorical_features))
        data, moments, positions = self._read_rows(matrix, y, sample_weight, groups, times)
        metric, self.seed_ = self._choose_metric(data), int(draw_seeds(self.random_state, 1)[0])
        data, self.n_copies_ = self._as_members_see(data)
        schedule = plan_schedule(data, moments, self.seed_)
        shape = self.schema_.n_levels, schedule.folds
        candidates = choose_candidates(data, *shape, metric.name, self.members, self.seed_)
        trials, judge = Trials(data, schedule, self.verbose), Judge(data, schedule, metric)
        with core_budget(thread_count(self.n_jobs)):
            if self.time_limit is None:
                tried = trials.run(candidates)
            else:
                tried = trials.run_until(candidates, start + (1 - _JUDGING_SHARE) * self.time_limit)
            rule = judge.rule(tried)
            kept = np.flatnonzero(rule.blend.weights)
            results = refit([tried[at].candidate for at in kept], data, self.verbose)
            for at, result in zip(kept, results, strict=True):
                tried[at] = replace(tried[at], seconds=tried[at].seconds + result.seconds)
            self.held_out_, self.leaderboard_ = judge.report(tried, rule.blend.weights, positions)
        self.estimators_ = [result.product for result in results]
        self.estimator_names_ = [tried[at].candidate.name for at in kept]
        self._adopt_rule(rule._replace(blend=rule.blend.only(kept)))
        self._last_fold_members = [tried[at].last_booster for at in kept]
        return self

    @cached_property
    def _last_fold_members(self) -> list[Any]:
        """Kept members as the last fold fitted them; None for those that must be fitted again."""
        return [None] * len(self.estimators_)

    def held_out_model(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> tuple[Self, np.ndarray]:
        """Return a copy whose members learnt without the last fold, and that fold's rows.

        The arguments are those that `fit` was given. The copy serves questions, such as
        permutation importance, that need rows which the members have not seen.
        """
        matrix = _dense(self._encode(X))
        data, moments, positions = self._read_rows(matrix, y, sample_weight, groups, times)
        data = self._as_members_see(data)[0]
        fold = plan_schedule(data, moments, self.seed_).folds[-1]
        model = copy(self)
        model.__dict__.pop("_witnesses_", None)  # The fold's rows are among them.
        model.estimators_ = list(self._last_fold_members)
        lacking = [at for at, member in enumerate(model.estimators_) if member is None]
        if lacking:
            names, members = self.estimator_names_, self.estimators_
            candidates = [Candidate(names[at], clone(members[at]), 0, 0) for at in lacking]
            with core_budget(thread_count(self.n_jobs)):
                results = refit(candidates, data.take(fold.train), verbose=False)
            for at, result in zip(lacking, results, strict=True):
                model.estimators_[at] = result.product
        return model, positions[fold.test]

    def member_outputs(self, X: Any) -> dict[str, np.ndarray]:
        """Return each kept member's probabilities or quantities, which `blend_` combines."""
        return self._ask_members(_dense(self._encode(X)))

    def _ask_members(self, matrix: np.ndarray) -> dict[str, np.ndarray]:
        classes = np.arange(len(self.blend_.base)) if is_classifier(self) else None
        method = "predict" if classes is None else "predict_proba"
        with core_budget(thread_count(self.n_jobs)):
            return {
                name: member_output(member, name, method, matrix, classes)
                for name, member in zip(self.estimator_names_, self.estimators_, strict=True)
            }

    def _combined(self, X: Any) -> np.ndarray:
        matrix = _dense(self._encode(X))
        return self.blend_.apply(list(self._ask_members(matrix).values()), len(matrix))

    def _check_parameters(self) -> None:
        self.metric_ = one_of("metric", self.metric, (None, *self._metrics)) or self._metrics[0]
        flag("group_copies", self.group_copies)
        if self.time_limit is not None:
            real_number("time_limit", self.time_limit, 0, ends="(]")
        names = self.members
        is_list = isinstance(names, list | tuple) and len(names) > 0
        if names is not None and not (is_list and all(name in MEMBERS for name in names)):
            raise ParameterError("members", f"None or a list of some of {MEMBERS}", names)

    def _choose_metric(self, data: Training) -> Metric:
        return Metric(self.metric_)

    def _adopt_rule(self, rule: Rule) -> None:
        self.blend_ = rule.blend

    def _read_rows(
        self, matrix: np.ndarray, y: Any, sample_weight: Any, groups: Any, times: Any
    ) -> tuple[Training, np.ndarray | None, np.ndarray]:
        """Return the rows that count, in time order, with their times and positions in X."""
        data = read_training(matrix, y, sample_weight, groups, classify=is_classifier(self))
        moments = read_times(times, len(data))
        positions = np.arange(len(data)) if data.weights is None else np.flatnonzero(data.weights)
        if moments is not None:
            positions = positions[np.argsort(moments[positions], kind="stable")]
            moments = moments[positions]
        is_changed = moments is not None or len(positions) < len(data)
        return data.take(positions if is_changed else None), moments, positions

    def _as_members_see(self, data: Training) -> tuple[Training, int]:
        """Code the labels, bring weights to a mean of 1, and group and count the copies."""
        if data.classes is not None and data.codes is not None:
            data = replace(data, y=data.codes, classes=np.arange(len(data.classes)))
        if data.weights is not None:
            shares = data.weights / data.weights.max()
            data = replace(data, weights=None if shares.min() == 1 else shares / shares.mean())
        found = find_repeats(data.X, data.y) if self.group_copies else Repeats()
        return replace(data, groups=with_copies(data.groups, found.originals)), found.n_copies


def _dense(matrix: Any) -> np.ndarray:
    if not scipy.sparse.issparse(matrix):
        return matrix
    if (n_cells := matrix.shape[0] * matrix.shape[1]) > _MOST_SPARSE_CELLS:
        raise ValueError(
            f"X has {n_cells:,} cells with its zeros, past the automatic ensemble's limit of "
            f"{_MOST_SPARSE_CELLS:,} for sparse input. Forests and boosting take it as it is."
        )
    return matrix.toarray()
