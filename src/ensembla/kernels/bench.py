"""What the searches for a node's split work on, and what they return."""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array, at, int64
from ensembla.kernels.growth import LANES, Cut, Rules, Targets
from ensembla.kernels.hints import rolled
from ensembla.kernels.keys import Columns, DenseRanks
from ensembla.kernels.lanes import load, select, store
from ensembla.kernels.random import random_below
from ensembla.runtime.compile import inlined

NO_MISSING, MISSING_LEFT, MISSING_RIGHT = range(3)


class Table(NamedTuple):
    """All that is looked up by row, for the training rows or for all excerpts of them.

    `origins` gives each row's place in the user's table. The smallest excerpt comes first, and may
    hold its keys a second time in `abreast`, with shape (blocks of columns, rows, LANES).
    """

    search: Any
    screen: Any
    ranks: Any
    abreast: Array
    columns: Columns
    targets: Targets
    weights: Array
    origins: Array


class Bench(NamedTuple):
    """Scratch.

    `keys` has two rows: one keeps the best column so far while the other tries the next.
    `candidates` lists the tree's columns, those known to be constant in the node first.
    `level_keys` is the tree's table from ranks to keys; `own` holds its categories' keys by row.
    `facts` has a few rows of notes on every column.
    """

    keys: Array
    candidates: Array
    level_keys: Array
    own: DenseRanks
    facts: Array
    stream: Array
    stop: Array


class Split(NamedTuple):
    """A cut of a column, whose keys are in `Bench.keys[holder]`; `top` is its highest real key."""

    cut: Cut
    column: int
    holder: int
    missing: int
    top: int


@inlined
def draw_column(bench: Bench, place: int, n_candidates: int) -> int:
    """Swap a random one of the candidates from `place` on into that place, and return it."""
    drawn = at(place + random_below(bench.stream, n_candidates - place))
    column = bench.candidates[drawn]
    bench.candidates[drawn], bench.candidates[at(place)] = bench.candidates[at(place)], column
    return int64(column)


@inlined
def set_aside(bench: Bench, place: int, n_constant: int) -> None:
    """Put the candidate at `place` after the constant ones."""
    candidates, here, there = bench.candidates, at(place), at(n_constant)
    candidates[here], candidates[there] = candidates[there], candidates[here]


@inlined
def seen_enough(rules: Rules, n_tried: int, n_visited: int) -> bool:
    """Test whether a split may stop drawing columns. Constant ones are visited but not tried."""
    return (n_tried >= rules.columns_to_try) | (n_visited >= rules.most_visits)


@inlined
def send_missing_right(source: Array, keys: Array, n_rows: int, top: int) -> None:
    """Copy keys, giving missing values the key above `top`."""
    for start in range(0, n_rows, LANES):
        rolled()
        block = load(source, start, LANES)
        store(keys, start, select(block != 0, block, top + 1))
