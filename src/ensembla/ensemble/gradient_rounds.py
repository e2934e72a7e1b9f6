"""The rounds of gradient boosting, over a grower whose rows may be anywhere."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ensembla.ensemble.losses import Loss, Weights
from ensembla.ensemble.stopping import Watch
from ensembla.tree.histogram.growers import Grower
from ensembla.tree.sweep import VotePredictor
from ensembla.tree.trees import Trees, join_trees


@dataclass(frozen=True, eq=False)
class Rounds:
    """`weights`, of all rows, are read only by losses that refit their leaves."""

    grower: Grower
    loss: Loss
    baseline: np.ndarray
    learning_rate: float
    weights: Weights
    advance: Callable[[int], None]  # is told of every tree

    def run(self, n_rounds: int) -> None:
        """Boost for some more rounds. Their trees wait in the planner."""
        n_trees = n_rounds * len(self.baseline)
        while n_trees:
            grown = self._grow_and_refit() if self.loss.refits_leaves else self.grower.grow(n_trees)
            self.advance(grown)
            n_trees -= grown

    def run_watched(self, n_rounds: int, watch: Watch, n_jobs: int | None) -> Trees:
        """Boost until `watch` says stop. Return the trees up to the best round."""
        n_outputs, planner = len(self.baseline), self.grower.planner
        target = watch.data.y if watch.data.codes is None else watch.data.codes
        scores, n_levels = self.baseline, np.diff(planner.bins.level_starts)
        runs, is_over = [], False
        while not is_over and len(watch.losses) < n_rounds:
            self.run(min(watch.rounds_left, n_rounds - len(watch.losses)))
            runs.append(planner.take_trees())
            predictor = VotePredictor(runs[-1], n_levels, n_outputs)
            for sums in predictor.stages(watch.data.X, n_jobs, n_outputs):
                is_over = watch.should_stop(self.loss.of_rows(target, scores + sums))
            scores = scores + sums
        return join_trees(runs)[: watch.best_round * n_outputs]

    def _grow_and_refit(self) -> int:
        grower, planner = self.grower, self.grower.planner
        grower.finish()
        residuals = grower.gather("residuals")
        parameter = planner.head["loss_parameter"] = self.loss.parameter(residuals, self.weights)
        grower.grow(1)
        nodes = planner.plan.nodes[planner.last_tree]
        leaves = grower.gather("leaves", len(nodes))
        steps = self.loss.leaf_values(leaves, len(nodes), residuals, self.weights, parameter)
        if planner.search.columns["trend"].any():
            _restore_trends(nodes, planner.search.columns["trend"], steps)
        nodes["value"] = planner.order.values[: len(nodes)] = self.learning_rate * steps
        return 1


def _restore_trends(nodes: np.ndarray, trends: np.ndarray, steps: np.ndarray) -> None:
    """Clip refitted leaves, so that no constrained split has its two sides in the wrong order."""
    splits = [(node, node + nodes["child"][node]) for node in np.flatnonzero(nodes["child"])]
    for node, left in reversed(splits):
        steps[node] = np.average(steps[left : left + 2], weights=nodes["size"][left : left + 2])
    bounds = np.tile([-np.inf, np.inf], (len(nodes), 1))
    for node, left in splits:
        bounds[left : left + 2] = bounds[node]
        if trend := trends[nodes["column"][node]]:
            middle = np.clip(steps[left : left + 2].mean(), *bounds[node])
            below, above = (left, left + 1)[::trend]
            bounds[below, 1] = bounds[above, 0] = middle
    np.clip(steps, bounds[:, 0], bounds[:, 1], out=steps)
