"""What every view offers. An *output* has a line per row: a share per class, or one value."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensembla.diagnostics.tree_sum import TreeSum
from ensembla.ensemble.outputs import member_output


class Panel:
    """A model whose members are unknown. The subclasses know those of ours."""

    noun = "member"
    # Whether each member predicts alone, and whether they are combined by a weighted median.
    are_voters = True
    takes_median = False
    # The members as trees, if they are ours; and whether the model follows from their sum.
    trees: TreeSum | None = None
    is_tree_sum = False
    base_name = "start"

    def __init__(self, model: Any) -> None:
        self.model = model
        self.classes: np.ndarray | None = model.classes_ if is_classifier(model) else None
        self.n_jobs = getattr(model, "n_jobs", None)

    @property
    def size(self) -> int:
        """The number of members."""
        raise self._has_no_members()

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Each member's share of the say; None where the members are not simply weighed."""
        return None

    @cached_property
    def names(self) -> list[str]:
        """The members' names. Those without one go by their position."""
        return [f"{self.noun} {position}" for position in range(self.size)]

    @property
    def scale(self) -> str:
        """What the members' parts add up to."""
        if self.classes is None:
            return "value"
        return "share of the vote" if getattr(self.model, "voting", "") == "hard" else "probability"

    def member(self, position: int) -> Any:
        """Return a member as a model that reads the ensemble's table, if it can."""
        return None

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        """Yield each member's output."""
        raise self._has_no_members()

    def outputs(self, X: Any, unseen: np.ndarray | None = None) -> np.ndarray:
        """Return the model's output, or the mean of the members that `unseen` marks for a row."""
        if self.classes is None:
            return np.asarray(self.model.predict(X), np.float64).reshape(-1, 1)
        return member_output(self.model, "model", "predict_proba", X, self.classes)

    def decisions(self, X: Any, outputs: np.ndarray) -> np.ndarray:
        """Return the position of each row's predicted class, given the model's output."""
        return member_output(self.model, "model", "predict", X, self.classes)

    def stages(self, X: Any, unseen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Yield the output of the first 1, 2, ... members; NaN for a row that has no vote yet."""
        if self.weights is None:
            raise self._has_no_members()
        total, say = np.zeros(1), np.zeros(1)
        for member, output in enumerate(self.member_outputs(X)):
            weight = self.weights[member] / self.weights.max()
            share = weight if unseen is None else weight * unseen[member][:, None]
            total, say = total + output * share, say + share
            yield total / np.where(say > 0, say, np.nan)

    def account(self, X: Any, said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split the result into a base and a part per member. `said` is (rows, members, width)."""
        assert self.weights is not None
        shares = self.weights
        if self.takes_median:
            shares = _median_shares(said[:, :, 0] - self.outputs(X), self.weights > 0)
        return np.zeros(said.shape[2]), said * shares[..., None]

    def _has_no_members(self) -> Exception:
        name = type(self.model).__name__
        return TypeError(f"This needs the members of one of ensembla's ensembles; got a {name}.")


def _median_shares(gaps: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A median is one member's value, or lies halfway between those of two."""
    shares = np.zeros(gaps.shape)
    for distances in (gaps, -gaps):
        nearest = np.where((distances >= 0) & counts, distances, np.inf).argmin(axis=1)
        shares[np.arange(len(gaps)), nearest] += 0.5
    return shares
