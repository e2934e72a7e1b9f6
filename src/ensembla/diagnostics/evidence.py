"""Keeping what scoring finds out, so that intervals and reports need no fits of their own."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.ruler import Ruler
from ensembla.diagnostics.scores import MOST_PROBABILITIES
from ensembla.diagnostics.scoring import Rows
from ensembla.inputs.targets import encode_labels

if TYPE_CHECKING:
    from ensembla.diagnostics.trial import Trial

_FEWEST_ROWS, _MOST_TRIAL_ROWS = 2_000, 20_000


class Evidence:
    """A `watch` for `fit_and_score`. `trials` hold the folds' models, so are kept only if asked."""

    def __init__(self, y: np.ndarray, is_class: bool, keeps_trials: bool) -> None:
        self._classes, self._keeps_trials = encode_labels(y)[0] if is_class else None, keeps_trials
        self._parts: list[Outcomes] = []
        self.trials: list[Trial] = []

    def __call__(self, model: Any, rows: Rows, out_of_bag: bool) -> None:
        if hasattr(model, "held_out_"):
            groups = None if rows.groups is None else rows.groups[model.held_out_.rows]
            self._parts.append(replace(Outcomes.recorded(model), groups=groups))
            if self._keeps_trials:
                model, unseen = model.held_out_model(
                    rows.X, rows.y, rows.weights, rows.groups, rows.times
                )
                self._keep(self._trial(model, rows.take(unseen), "new"))
        elif out_of_bag:
            self._parts.append(self._out_of_bag(model, rows))
            if self._keeps_trials:
                self._keep(self._trial(model, rows, "out_of_bag"))
        else:
            trial = self._trial(model, rows, "new")
            # Many classes must not mean much memory.
            width = 1 if self._classes is None else len(self._classes)
            trial = trial.sample(max(_FEWEST_ROWS, MOST_PROBABILITIES // width))
            self._parts.append(trial.outcomes)
            if self._keeps_trials:
                self._keep(trial)

    @property
    def outcomes(self) -> Outcomes | None:
        """Those of all scored rows; None if no fold had two classes to tell apart."""
        return Outcomes.join(self._parts) if self._parts else None

    @property
    def ruler(self) -> Ruler | None:
        """What a model file keeps of them."""
        outcomes = self.outcomes
        return None if outcomes is None else Ruler.of(outcomes)

    def _keep(self, trial: "Trial") -> None:
        self.trials.append(trial.sample(_MOST_TRIAL_ROWS))

    def _trial(self, model: Any, rows: Rows, kind: str) -> "Trial":
        # Imported late: a forest's plain fit needs none of what it brings in.
        from ensembla.diagnostics.trial import make_trial

        return make_trial(model, rows.X, rows.y, rows.weights, kind, self._classes, rows.groups)

    def _out_of_bag(self, model: Any, rows: Rows) -> Outcomes:
        weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        if self._classes is None:
            values = model.oob_prediction_
            return Outcomes(rows.y, values[:, None], values, weights, None, rows.groups)
        shares, truth = model.oob_decision_function_, encode_labels(rows.y)[1]
        return Outcomes(truth, shares, shares.argmax(axis=1), weights, self._classes, rows.groups)
