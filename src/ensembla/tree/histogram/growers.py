"""Run a planner over rows: in one shard on this machine, or in many shards anywhere."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from ensembla.kernels.histogram.drive import Team, grow_trees, plan_next
from ensembla.kernels.histogram.terms import FINISH
from ensembla.kernels.team import dismiss, new_board
from ensembla.runtime.compile import compiled_for
from ensembla.runtime.threads import raise_if_stopped
from ensembla.tree.histogram.planner import Planner
from ensembla.tree.histogram.shards import Shard

# A kernel returns after about this many additions, so that Ctrl-C and progress work.
_WORK_PER_CALL = 100_000_000
# What it costs, in additions, to hand a split to other threads and wait for them.
_SHARING_COST = 3_000

# `grow_trees` by the only types that vary. Checking all of them costs as much as a small stump.
_compiled: dict[tuple[type, type, np.dtype], Callable[..., None]] = {}


class Grower:
    """Grows trees. Use it in a `with` block.

    After `grow`, the last tree's FINISH order still waits in `planner.order`, where its leaf
    values or vote may be changed. The next `grow` carries it out, as does `finish`.
    """

    planner: Planner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        pass

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every shard, and return the results in the order of their rows."""
        raise NotImplementedError

    def grow(self, n_trees: int) -> int:
        """Grow at least one tree and at most `n_trees`; return how many."""
        raise NotImplementedError

    def finish(self) -> None:
        """Carry out the last tree's FINISH, if it still waits."""
        if self.planner.head["step"] == FINISH:
            self._carry_out_order()

    def _carry_out_order(self) -> None:
        raise NotImplementedError

    def gather(self, method: str, *arguments: Any) -> np.ndarray:
        """Return what a method gives for each row, for all rows."""
        answers = self.ask(method, *arguments)
        return answers[0] if len(answers) == 1 else np.concatenate(answers)


class LocalGrower(Grower):
    """Planner and shard run in one kernel, while helper threads wait in it for tasks.

    At the end of its `with` block it lets go of the shard.
    """

    def __init__(self, planner: Planner, shard: Shard) -> None:
        self.planner, self._shard = planner, shard
        self._n_threads = max(len(shard.parts.spans), len(planner.search.candidates))
        size = shard.parts.counted.shape[1]
        per_row = 2 + shard.cost / shard.n_rows / 4
        self._team = Team(new_board(self._n_threads), int((_SHARING_COST + size) / per_row))
        arguments = (
            *(planner.rule, planner.limits, planner.plan, planner.search, planner.order),
            *(shard.rows, shard.table, shard.parts, self._team),
        )
        self._trees_per_call = max(1, _WORK_PER_CALL // (3 * shard.cost + planner.max_nodes * size))
        self._helpers: list[threading.Thread] = []
        types = type(planner.rule), type(shard.rows), shard.table.by_row.dtype
        if types not in _compiled:
            _compiled[types] = compiled_for(grow_trees, *arguments, 0, 0)
        self._grow_trees = partial(_compiled[types], *arguments)

    def __enter__(self) -> Self:
        try:
            for thread in range(1, self._n_threads):
                helper = threading.Thread(target=self._grow_trees, args=(thread, 0))
                helper.start()
                self._helpers.append(helper)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *failure: object) -> None:
        dismiss(self._team.board)
        for helper in self._helpers:
            helper.join()
        del self._shard, self._grow_trees

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        return [getattr(self._shard, method)(*arguments)]

    def grow(self, n_trees: int) -> int:
        raise_if_stopped()
        n_trees = min(n_trees, self._trees_per_call, self.planner.make_room())
        self._grow_trees(0, n_trees)
        return n_trees

    def _carry_out_order(self) -> None:
        self._grow_trees(0, 0)


class ShardedGrower(Grower):
    """Sends each order to every shard through `ask`, and plans from the sum of their answers."""

    def __init__(self, planner: Planner, ask: Callable[..., list[Any]]) -> None:
        self.planner, self._ask = planner, ask

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        return self._ask(method, *arguments)

    def grow(self, n_trees: int) -> int:
        self.planner.make_room()
        self.finish()
        while self.planner.head["step"] != FINISH:
            self._carry_out_order()
        return 1

    def _carry_out_order(self) -> None:
        raise_if_stopped()
        planner = self.planner
        tallies, histograms = zip(*self.ask("answer", planner.order), strict=True)
        counted = np.empty((0, 0), np.int64) if histograms[0] is None else np.array(histograms)
        state = planner.rule, planner.limits, planner.plan, planner.search, planner.order
        plan_next(*state, np.array(tallies), counted)
