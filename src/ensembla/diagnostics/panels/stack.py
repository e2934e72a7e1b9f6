"""Members whose outputs a final model combines."""

from collections.abc import Iterator
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from ensembla.diagnostics.panels.named import Named
from ensembla.ensemble.outputs import member_output, one_hot
from ensembla.ensemble.training import take

_MOST_FOR_ALL_ORDERS = 5
_SAMPLED_ORDERS = 32


class Stack(Named):
    """A linear final model is read off. Any other is shared out by Shapley values."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.base_name = "start, with the columns passed through" if model.passthrough else "start"

    @property
    def scale(self) -> str:
        if self.classes is None:
            return "value"
        if self._is_linear:
            return "log-odds" if len(self.classes) == 2 else "score"
        return "probability" if hasattr(self.model, "predict_proba") else "share of the vote"

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        X, known = self.model._align(X), self.model.member_classes_
        for name, member in zip(self.names, self.model.estimators_, strict=True):
            if self.classes is None:
                yield member_output(member, name, "predict", X, None)[:, None]
                continue
            if is_regressor(member):  # it predicts the position of the class
                codes = np.rint(member_output(member, name, "predict", X, None))
                shares = one_hot(codes.clip(0, len(known) - 1), len(known))
            else:
                shares = member_output(member, name, "predict_proba", X, known)
            yield shares[:, np.isin(known, self.classes)]

    def stages(self, X: Any, unseen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        raise ValueError("A stack's final model needs all of its members, so it has only one size.")

    def account(self, X: Any, said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X = self.model._align(X)
        inputs = self.model._predictions(X)
        if not self._is_linear:
            return self._share_out(X, inputs)
        final = self.model.final_estimator_
        slopes = np.atleast_2d(final.coef_)[:, : inputs.shape[1]]
        parts = np.stack([inputs[:, own] @ slopes[:, own].T for own in self._columns], axis=1)
        method = final.predict if self.classes is None else final.decision_function
        scores = method(self.model._join(inputs, X)).reshape(len(inputs), -1)
        return scores - parts.sum(axis=1), parts

    @cached_property
    def _is_linear(self) -> bool:
        from sklearn import linear_model as linear

        kinds = "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV"
        names = kinds.split() if self.classes is None else ["LogisticRegression"]
        final = self.model.final_estimator_
        knows_all = self.classes is None or len(final.classes_) == len(self.classes)
        return knows_all and isinstance(final, tuple(getattr(linear, name) for name in names))

    @cached_property
    def _columns(self) -> np.ndarray:
        """Mark each member's columns among the final model's inputs."""
        owners = np.repeat(np.arange(self.size), self.model.output_widths_)
        return owners == np.arange(self.size)[:, None]

    def _share_out(self, X: Any, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Let the members speak one by one, in many orders, and average what each changes."""
        n_rows, orders, silent = len(inputs), self._orders(), self._silent(inputs)
        copies = take(X, np.tile(np.arange(n_rows), self.size + 1))
        method = "predict" if self.classes is None else "predict_proba"
        parts: Any = 0.0
        for order in orders:
            speaking = np.vstack([0 * self._columns[0], self._columns[order].cumsum(axis=0)])
            heard = np.where(speaking[:, None, :], inputs, silent).reshape(-1, inputs.shape[1])
            features = self.model._join(heard, copies)
            outputs = member_output(
                self.model.final_estimator_, "final_estimator", method, features, self.classes
            ).reshape(self.size + 1, n_rows, -1)
            parts = parts + np.diff(outputs, axis=0)[np.argsort(order)] / len(orders)
        return outputs[0], parts.transpose(1, 0, 2)

    def _orders(self) -> np.ndarray:
        if self.size <= _MOST_FOR_ALL_ORDERS:
            return np.array(list(permutations(range(self.size))))
        drawn = np.random.default_rng(0).random((_SAMPLED_ORDERS, self.size)).argsort(axis=1)
        return np.vstack([drawn, drawn[:, ::-1]])

    def _silent(self, inputs: np.ndarray) -> np.ndarray:
        """What stands for a member that has not spoken: no preference, or the members' mean."""
        if self.classes is None:
            return inputs.mean(axis=1, keepdims=True)
        count = len(self.model.member_classes_)
        even = {"predict_proba": 1 / count, "decision_function": 0.0, "predict": (count - 1) / 2}
        return np.repeat([even[way] for way in self.model.stack_method_], self.model.output_widths_)
