"""What is one tree's own before it grows: its rows, their weights, and its order of levels."""

from typing import NamedTuple

from ensembla.kernels.arrays import Array, at, uint32
from ensembla.kernels.bench import Bench, Table
from ensembla.kernels.growth import LANES, Rules
from ensembla.kernels.hints import rolled
from ensembla.kernels.keys import DenseRanks, gather_keys, live_lanes
from ensembla.kernels.lanes import compress, count_true, lane_numbers, load, reinterpret, store
from ensembla.kernels.level_order import LevelScratch, order_levels, project_targets
from ensembla.kernels.memory import four
from ensembla.kernels.sampling import Urns, count_draws
from ensembla.runtime.compile import inlined, subroutine


class Bags(NamedTuple):
    """Row i's weight in a tree is `multipliers[i]` (1 if empty) times the draws of `units[i]`."""

    urns: Urns
    units: Array
    multipliers: Array


@subroutine
def fill_bag(bags: Bags, stream: Array, counts: Array, weights: Array, rows: Array) -> int:
    """Draw the weights, and list the rows that have any; return how many."""
    count_draws(bags.urns, stream, counts)
    for row in range(len(bags.units)):
        rolled()
        count = counts[bags.units[row]]
        weights[row] = count * bags.multipliers[row] if len(bags.multipliers) else count
    n_rows = 0
    for start in range(0, len(bags.units), LANES):
        drawn = (load(weights, start, LANES) > 0) & live_lanes(start, len(bags.units))
        store(rows, n_rows, compress(reinterpret(lane_numbers(LANES) + start, uint32), drawn))
        n_rows += count_true(drawn)
    return n_rows


@subroutine
def _keep_keys(own: DenseRanks, own_column: int, rows: Array, ranks: Array, table: Array) -> None:
    if own.wide.shape[1]:
        _look_up(table, ranks, rows, own.wide[at(own_column)])
    else:
        _look_up(table, ranks, rows, own.narrow[at(own_column)])


@inlined
def _look_up(table: Array, ranks: Array, rows: Array, keys: Array) -> None:
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        places, found = four(rows, i), four(ranks, i)
        for j in range(4):
            keys[places[j]] = table[at(found[j])]
    for i in range(whole, len(rows)):
        rolled()
        keys[rows[at(i)]] = table[at(ranks[at(i)])]


@subroutine
def order_categories(
    table: Table,
    rules: Rules,
    bench: Bench,
    scratch: LevelScratch,
    rows: Array,
    items: Array,
    tallies: Array,
) -> None:
    """Fill `bench.level_keys`, and `bench.own` for these rows."""
    noise = project_targets(scratch, table.targets, table.weights, rows, bench.stream)
    noise *= rules.level_noise
    starts, ranks = table.columns.level_starts, bench.keys[0]
    for column in range(len(starts) - 1):
        keys = bench.level_keys[starts[column] : starts[column + 1]]
        if table.columns.own_columns[column] >= 0:
            gather_keys(table.ranks, column, bench.own, -1, rows, ranks)
            order_levels(scratch, ranks[: len(rows)], noise, bench.stream, items, tallies, keys)
            _keep_keys(bench.own, table.columns.own_columns[column], rows, ranks, keys)
        else:
            for rank in range(len(keys)):
                rolled()
                keys[rank] = rank
