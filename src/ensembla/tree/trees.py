"""The one tree format. Prediction, explanation, saving and export all read it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ensembla.kernels.nodes import COLUMN_SHIFT, NODE, copy_nodes
from ensembla.runtime.compile import read_only

# Columns of `Trees.starts`.
NODES, VALUES, LEVEL_RANKS = range(3)
_JOINED = "nodes", "values", "level_ranks", "leaves", "splits"


@dataclass(frozen=True, eq=False)
class Trees:
    """Any number of trees, end to end in shared read-only arrays.

    - `nodes`: see `kernels/nodes.py`.
    - `starts`: shape (n_trees + 1, 3); where each tree's nodes, values and level ranks begin.
    - `values`: shape (n, width). A leaf whose `index` is below `n_pure` predicts that class alone;
      any other predicts `values[index - n_pure]`. `n_pure` is `width` or 0.
    - `level_ranks`: int32 tables, one entry per level, that splits on categories look up.
    - `leaves`: one LEAF record per leaf, in the order of `nodes`.
    - `splits`: value and then impurity of each split, in the order of `nodes`; or no rows where
      these follow from the leaves.
    """

    nodes: np.ndarray
    starts: np.ndarray
    values: np.ndarray
    level_ranks: np.ndarray
    leaves: np.ndarray
    n_pure: int = 0
    splits: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    def __post_init__(self) -> None:
        for name in ("nodes", "starts", "values", "level_ranks", "leaves", "splits"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __reduce__(self) -> tuple[object, ...]:
        # joblib cannot store a dtype whose fields overlap.
        rest = self.starts, self.values, self.level_ranks, self.leaves, self.n_pure, self.splits
        return _from_words, (self.nodes.view(np.uint64), *rest)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, chosen: int | slice) -> "Trees":
        """Return one tree, or a run of neighbouring trees."""
        run = range(len(self))[chosen]
        first, last = (run, run + 1) if isinstance(run, int) else (run.start, run.stop)
        begin, end = self.starts[first], self.starts[last]
        nodes = np.empty(end[NODES] - begin[NODES], NODE)
        _copy_nodes(self.nodes[begin[NODES] : end[NODES]], nodes, self.n_pure, -begin)
        splits = slice((begin[NODES] - first) // 2, (end[NODES] - last) // 2)
        return Trees(
            nodes,
            self.starts[first : last + 1] - begin,
            self.values[begin[VALUES] : end[VALUES]],
            self.level_ranks[begin[LEVEL_RANKS] : end[LEVEL_RANKS]],
            self.leaves[leaf_span(self.starts, first, last)],
            self.n_pure,
            self.splits[splits],
        )

    @property
    def width(self) -> int:
        """The number of values that a leaf predicts."""
        return self.values.shape[1]

    @property
    def is_leaf(self) -> np.ndarray:
        """Whether each node is a leaf."""
        return self.nodes["child"] == 0

    @property
    def columns(self) -> np.ndarray:
        """The column that each node tests; 0 for a leaf."""
        return self.nodes["test"] >> COLUMN_SHIFT

    def leaf_values(self, nodes: np.ndarray) -> np.ndarray:
        """Return what the leaves at the given positions predict, shape (*nodes.shape, width)."""
        index = self.nodes["index"][nodes].astype(np.intp)
        predicted = (index[..., None] == np.arange(self.width)).astype(np.float64)
        mixed = index >= self.n_pure
        predicted[mixed] = self.values[index[mixed] - self.n_pure]
        return predicted


def leaf_span(starts: np.ndarray, first: int, last: int) -> slice:
    """Return where the leaves of the trees from `first` up to `last` lie."""
    # A tree has one more leaf than it has splits.
    return slice((starts[first, NODES] + first) // 2, (starts[last, NODES] + last) // 2)


class Joiner:
    """Puts numbered parts end to end as they come, from any thread and in any order.

    Each part can be freed or reused at once, so a forest is never in memory twice.
    """

    def __init__(self, n_trees: int) -> None:
        self._starts = np.zeros((n_trees + 1, 3), np.int64)
        self._arrays: dict[str, np.ndarray] = {}
        self._used = dict.fromkeys(_JOINED, 0)
        self._early: dict[int, Trees] = {}
        self._n_parts = self._n_trees = self._n_pure = 0
        self._lock = threading.Lock()

    def add(self, number: int, part: Trees) -> None:
        """Copy the part with this number, counted from 0."""
        with self._lock:
            self._early[number] = part if number == self._n_parts else _copied(part)
            while self._n_parts in self._early:
                self._append(self._early.pop(self._n_parts))

    def joined(self) -> Trees:
        """Return all the trees, once every part has been added."""
        for name, array in self._arrays.items():
            array.resize((self._used[name], *array.shape[1:]), refcheck=False)
        return Trees(starts=self._starts, n_pure=self._n_pure, **self._arrays)

    def _append(self, part: Trees) -> None:
        first, self._n_trees = self._n_trees, self._n_trees + len(part)
        begin = self._starts[first].copy()
        self._starts[first : self._n_trees + 1] = part.starts + begin
        if self._starts[self._n_trees].max() >= 2**32 - part.n_pure:
            raise ValueError("The trees have over 4 billion nodes; grow fewer or smaller ones.")
        _copy_nodes(part.nodes, self._room_for("nodes", part.nodes), part.n_pure, begin)
        for name in _JOINED[1:]:
            source = getattr(part, name)
            _copy_bytes(source, self._room_for(name, source))
        self._n_parts, self._n_pure = self._n_parts + 1, part.n_pure

    def _room_for(self, name: str, source: np.ndarray) -> np.ndarray:
        used, array = self._used[name], self._arrays.get(name)
        needed = self._used[name] = used + len(source)
        if array is None or needed > len(array):
            # Trees are much alike in size, and pages that are never written cost nothing.
            to_come = (len(self._starts) - 1) / max(1, self._n_trees) - 1
            room = needed + int(needed * to_come * 1.25)
            self._arrays[name] = np.empty((room, *source.shape[1:]), source.dtype)
            if array is not None:
                _copy_bytes(array[:used], self._arrays[name][:used])
        return self._arrays[name][used:needed]


def join_trees(parts: Sequence[Trees]) -> Trees:
    """Put sets of trees end to end."""
    if len(parts) == 1:
        return parts[0]
    joiner = Joiner(sum(map(len, parts)))
    for number, part in enumerate(parts):
        joiner.add(number, part)
    return joiner.joined()


def _copied(part: Trees) -> Trees:
    arrays = {name: np.empty_like(getattr(part, name)) for name in ("starts", *_JOINED)}
    for name, array in arrays.items():
        _copy_bytes(getattr(part, name), array)
    return Trees(n_pure=part.n_pure, **arrays)


def _copy_bytes(source: np.ndarray, target: np.ndarray) -> None:
    # NumPy would copy records field by field.
    if source.size:
        target.view(np.uint8)[:] = source.view(np.uint8)


def _copy_nodes(source: np.ndarray, target: np.ndarray, n_pure: int, shift: np.ndarray) -> None:
    copy_nodes(source, target, int(n_pure), int(shift[VALUES]), int(shift[LEVEL_RANKS]))


def _from_words(words: np.ndarray, *rest: object) -> Trees:
    return Trees(np.asarray(words).view(NODE), *rest)  # type: ignore[arg-type]
