"""Members of equal weight."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ensembla.diagnostics.panels.base import Panel
from ensembla.diagnostics.tree_sum import TreeSum


class Bag(Panel):
    """Bagging over any model."""

    @property
    def size(self) -> int:
        return len(self.model)

    @cached_property
    def weights(self) -> np.ndarray:
        return np.full(self.size, 1 / self.size)

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        model = self.model
        question = model._question(model._align(X), "predict", {})
        return (output for _, output in model._answers(question))

    def outputs(self, X: Any, unseen: np.ndarray | None = None) -> np.ndarray:
        if unseen is None:
            return super().outputs(X)
        pairs = zip(self.member_outputs(X), unseen, strict=True)
        return sum(output * asked[:, None] for output, asked in pairs) / unseen.sum(axis=0)[:, None]

    def decisions(self, X: Any, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1)


class Grove(Bag):
    """The mean of our trees, or one of them alone."""

    noun = "tree"
    is_tree_sum = True
    trees: TreeSum

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        trees, hard = model.trees_, model._votes_hard
        ones, zeros = np.ones(len(trees)), np.zeros(len(trees), np.int64)
        self.trees = TreeSum(trees, ones, zeros, np.zeros(trees.width), len(trees), hard)

    @property
    def size(self) -> int:
        return len(self.trees.trees)

    def member_outputs(self, X: Any) -> Iterator[np.ndarray]:
        return self.trees.each_output(self.model._encode(X), self.n_jobs)

    def outputs(self, X: Any, unseen: np.ndarray | None = None) -> np.ndarray:
        return self.trees.output(*self.trees.sums(self.model._encode(X), self.n_jobs, unseen))
