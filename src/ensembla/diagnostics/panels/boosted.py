"""Members that were fitted one after another."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ensembla.diagnostics.panels.base import Panel
from ensembla.diagnostics.tree_sum import TreeSum
from ensembla.ensemble.outputs import one_hot


class Steps(Panel):
    """Gradient boosting. A member is a round, and its output is its step in the scores."""

    noun = "round"
    are_voters = False
    is_tree_sum = True
    trees: TreeSum

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        n_trees, baseline = len(model.trees_), model.baseline_
        serves = np.arange(n_trees) % len(baseline)
        self.trees = TreeSum(model.trees_, np.ones(n_trees), serves, baseline, link=self._link)

    @property
    def size(self) -> int:
        return self.model.n_estimators_

    @property
    def scale(self) -> str:
        if self.classes is None:
            return "logarithm of the value" if self.model.link_ == "log" else "value"
        return "log-odds" if len(self.classes) == 2 else "score"

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        steps = self.trees.each_output(self.model._encode(X), self.n_jobs)
        return map(np.hstack, zip(*[steps] * len(self.trees.baseline), strict=True))

    def decisions(self, X: Any, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1)

    def stages(self, X: Any, unseen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        return map(self._link, self.model._staged_scores(X))

    def account(self, X: Any, said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.trees.baseline, said

    def _link(self, scores: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return self.model._decide(scores)[:, None]
        return self.model._probabilities(scores)


class Rounds(Panel):
    """AdaBoost: a weighted vote, or a weighted median."""

    noun = "round"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.takes_median = self.classes is None
        if model._on_engine:
            trees, votes, hard = model.trees_, model.estimator_weights_, not self.takes_median
            zeros = np.zeros(len(trees), np.int64), np.zeros(trees.width)
            self.trees = TreeSum(trees, votes, *zeros, votes.sum(), hard, self._link)
            self.is_tree_sum = hard

    @property
    def size(self) -> int:
        return len(self.model)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.model.estimator_weights_ / self.model.estimator_weights_.sum()

    @property
    def scale(self) -> str:
        return "value" if self.classes is None else "share of the vote"

    def member(self, position: int) -> Any:
        return self.model.estimators_[position]

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        if self.trees is not None:
            return self.trees.each_output(self.model._encode(X), self.n_jobs)
        answers = self.model._member_answers(self.model._align(X))
        if self.classes is None:
            return (values[:, None] for values in answers)
        return (one_hot(codes, len(self.classes)) for codes in answers)

    def stages(self, X: Any, unseen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        if self.classes is None:
            return (values[:, None] for values in self.model.staged_predict(X))
        return self.model.staged_predict_proba(X)

    def _link(self, shares: np.ndarray) -> np.ndarray:
        totals = shares * self.model.estimator_weights_.sum()
        return self.model._probabilities(totals, self.model.vote_scale_)
