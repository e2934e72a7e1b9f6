"""The forests' search of small nodes: 16 columns at once, one in each lane.

Searched one by one, columns cost far more in waiting for results than in reading a few rows. The
cuts tried here are one drawn for each column, or else every row's own keys.
"""

from typing import Any

import numpy as np

from ensembla.kernels.arrays import Array, at, float32, float64, int32, int64, uint32
from ensembla.kernels.bench import (
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_MISSING,
    Bench,
    Split,
    Table,
    draw_column,
    seen_enough,
    send_missing_right,
    set_aside,
)
from ensembla.kernels.growth import LANES, NO_GAIN, Cut, Rules
from ensembla.kernels.hints import choose, rolled
from ensembla.kernels.keys import TOP_KEY, gather_keys
from ensembla.kernels.lane_gains import ManyColumns, score_cuts
from ensembla.kernels.lane_totals import LaneNode, LaneSearch
from ensembla.kernels.lanes import (
    compress,
    convert,
    count_true,
    highest,
    lane_numbers,
    load,
    reinterpret,
    select,
    spread,
    store,
)
from ensembla.kernels.random import random_below, random_lanes
from ensembla.runtime.compile import inlined

# Rows of `Bench.facts`. `_FIRST` is the lowest key that is not missing, and gains are kept as bits.
N_FACTS = 9
_LOW, _FIRST, _TOP, _DRAWN, _GAIN, _CUT, _LEFT, _SHIFT, _TIED = range(N_FACTS)
# Gains within this many steps of a float32, about one part in 100,000, are ties.
_TIE_STEPS = 128


@inlined
def _survey(keys: Array, rows: Array, facts: Array, start: int) -> None:
    lows, tops = spread(TOP_KEY, LANES), spread(int32(0), LANES)
    before_firsts = reinterpret(tops - 1, uint32)
    for i in range(len(rows)):
        rolled()
        these = load(keys, rows[i] * at(LANES), LANES)
        lows, tops = select(these < lows, these, lows), select(these > tops, these, tops)
        before = reinterpret(these - 1, uint32)
        before_firsts = select(before < before_firsts, before, before_firsts)
    store(facts[_LOW], start, lows)
    store(facts[_FIRST], start, reinterpret(before_firsts, int32) + 1)
    store(facts[_TOP], start, tops)
    store(facts[_DRAWN], start, spread(int32(0), LANES))


@inlined
def _draw_columns(rules: Rules, bench: Bench, n_candidates: int, task: Any) -> None:
    facts, first_place = bench.facts, task["n_constant"]
    n_tried, n_constant = 0, first_place
    for place in range(first_place, n_candidates):
        rolled()
        column = at(draw_column(bench, place, n_candidates))
        constant = facts[_LOW, column] == facts[_TOP, column]
        facts[_DRAWN, column] = 1
        set_aside(bench, place, choose(constant, n_constant, place))
        n_tried, n_constant = n_tried + 1 - constant, n_constant + constant
        if seen_enough(rules, n_tried, place + 1 - first_place) & (n_tried > 0):
            break
    task["n_constant"] = n_constant


@inlined
def _draw_cuts(stream: Array, lows: Any, firsts: Any, tops: Any) -> tuple[Any, Any]:
    """Draw cuts and the sides of missing values by the rules of `split.py`."""
    bits = random_lanes(stream)
    shares = convert(reinterpret(bits >> 8, int32), float32) * 2.0**-24
    cuts = convert(shares * convert(tops - firsts, float32), int32) + firsts
    cuts = select(cuts < tops, cuts, tops - 1)
    alone = (lows == 0) & ((firsts == tops) | (bits & 7 == 7))
    right = alone | ((lows == 0) & (bits & 1 == 1))
    return select(alone, tops, cuts), convert(right, int32)


@inlined
def _search_block(
    search: LaneSearch,
    node: LaneNode,
    rules: Rules,
    bench: Bench,
    keys: Array,
    rows: Array,
    start: int,
    open_lanes: Any,
) -> Any:
    """Note each column's best cut, and return the gains."""
    facts, lows = bench.facts, load(bench.facts[_LOW], start, LANES)
    cuts = shifts = best_cuts = best_lefts = best_shifts = spread(int32(0), LANES)
    best, n_cuts, n_sides = spread(float32(NO_GAIN), LANES), 1, 1
    if rules.random_cuts:
        firsts, tops = load(facts[_FIRST], start, LANES), load(facts[_TOP], start, LANES)
        cuts, shifts = _draw_cuts(bench.stream, lows, firsts, tops)
    else:
        n_cuts, n_sides = len(rows), 1 + (count_true(open_lanes & (lows == 0)) > 0)
    for _ in range(n_sides):
        rolled()
        for i in range(n_cuts):
            rolled()
            if not rules.random_cuts:
                cuts = load(keys, rows[i] * at(LANES), LANES)
            gains, lefts = score_cuts(search, node, ManyColumns(keys, rows, shifts), cuts)
            better = open_lanes & (gains > best)
            best, best_cuts = select(better, gains, best), select(better, cuts, best_cuts)
            best_lefts, best_shifts = (
                select(better, lefts, best_lefts),
                select(better, shifts, best_shifts),
            )
        shifts = convert(lows == 0, int32)
    for fact, found in (
        (_GAIN, reinterpret(best, int32)),
        (_CUT, best_cuts),
        (_LEFT, best_lefts),
        (_SHIFT, best_shifts),
    ):
        store(facts[fact], start, found)
    return best


@inlined
def search_abreast(
    search: LaneSearch,
    node: LaneNode,
    table: Table,
    rules: Rules,
    bench: Bench,
    rows: Array,
    n_candidates: int,
    task: Any,
) -> Split:
    """Return the best split of randomly drawn columns; among equals, a random one."""
    facts, n_blocks = bench.facts, len(table.abreast)
    for block in range(n_blocks):
        rolled()
        _survey(table.abreast[block], rows, facts, block * LANES)
    try_all = min(n_candidates, rules.columns_to_try) == len(bench.candidates)
    if not try_all:
        _draw_columns(rules, bench, n_candidates, task)
    # As integers, gains that are allowed keep their order, and the others are negative.
    most = spread(int32(-1), LANES)
    for block in range(n_blocks):
        rolled()
        start = block * LANES
        open_lanes = load(facts[_LOW], start, LANES) < load(facts[_TOP], start, LANES)
        open_lanes &= load(facts[_DRAWN], start, LANES) >= 1 - try_all
        gains = _search_block(
            search, node, rules, bench, table.abreast[block], rows, start, open_lanes
        )
        most = select(reinterpret(gains, int32) > most, reinterpret(gains, int32), most)
    enough, n_tied = max(highest(most) - _TIE_STEPS, 0), 0
    for start in range(0, n_blocks * LANES, LANES):
        rolled()
        tied = load(facts[_GAIN], start, LANES) >= enough
        store(facts[_TIED], n_tied, compress(lane_numbers(LANES) + start, tied))
        n_tied += count_true(tied)
    if n_tied == 0:
        return Split(Cut(-np.inf, 0, False, 0, 0), 0, 0, NO_MISSING, 0)
    column = int64(facts[_TIED, at(random_below(bench.stream, n_tied))])
    found, keys = facts[:, at(column)], bench.keys[0]
    gather_keys(table.ranks, column, bench.own, -1, rows, keys)
    missing = choose(found[_LOW] > 0, NO_MISSING, MISSING_LEFT + found[_SHIFT])
    if missing == MISSING_RIGHT:
        send_missing_right(keys, keys, len(rows), int64(found[_TOP]))
    gain, heavier = (
        float64(int32(found[_GAIN]).view(np.float32)),
        2 * int64(found[_LEFT]) <= node.units,
    )
    return Split(
        Cut(gain, int64(found[_CUT]), heavier, 0, 0), column, 0, missing, int64(found[_TOP])
    )
