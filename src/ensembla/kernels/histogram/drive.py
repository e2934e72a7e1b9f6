"""Run the planner: in one kernel with a shard on this machine, or one order at a time."""

from typing import Any, NamedTuple

from ensembla.kernels.arrays import Array
from ensembla.kernels.histogram.plan import Limits, Plan, Search
from ensembla.kernels.histogram.planner import read_answers, write_order
from ensembla.kernels.histogram.search import search_columns
from ensembla.kernels.histogram.shard import Parts, answer
from ensembla.kernels.histogram.terms import FINISH, SPLIT, Binned, Order
from ensembla.kernels.team import claim, hand_in, offer, take_back
from ensembla.runtime.compile import inlined, kernel

# Jobs. A search's job is the number of histograms that it adds up.
_ANSWER = 0


class Team(NamedTuple):
    """The threads of a fit."""

    board: Array
    fewest_shared_rows: int  # the leader splits smaller nodes alone


@kernel
def plan_next(
    rule: Any,
    limits: Limits,
    plan: Plan,
    search: Search,
    order: Order,
    tallies: Array,
    counted: Array,
) -> None:
    """Write the next order, given one tally per shard and their histograms, which end up zero."""
    if read_answers(rule, limits, plan, search, order.head[0], tallies):
        for task in range(len(search.candidates)):
            search_columns(rule, limits, plan, search, order.head[0], counted, task)
    write_order(rule, limits, plan, search, order)


@inlined
def _is_worth_sharing(team: Team, parts: Parts, head: Any) -> bool:
    if head["step"] != SPLIT:
        return True
    n_rows = 0
    for part in range(len(parts.spans)):
        n_rows += parts.spans[part, head["node"], 1] - parts.spans[part, head["node"], 0]
    return n_rows >= team.fewest_shared_rows


@kernel
def grow_trees(
    rule: Any,
    limits: Limits,
    plan: Plan,
    search: Search,
    order: Order,
    rows: Any,
    table: Binned,
    parts: Parts,
    team: Team,
    thread: int,
    n_trees: int,
) -> None:
    """Thread 0 grows trees, and leaves the last one's FINISH to its next call. Others help.

    With no trees to grow it carries out one order. Leader and helpers share one loop, so that the
    code for a task is compiled once.
    """
    head, n_parts = order.head[0], len(parts.spans)
    job, shared, n_tasks = _ANSWER, True, n_parts
    while True:
        if thread:
            job = claim(team.board, thread)
            if job < 0:
                return
        elif job == _ANSWER:
            shared, n_tasks = _is_worth_sharing(team, parts, head), n_parts
        offer(team.board, job, n_tasks if shared and not thread else 0)
        for task in range(thread, thread + 1 if thread else n_tasks):
            if shared and not thread and not take_back(team.board, task):
                continue
            if job == _ANSWER:
                answer(rows, table, parts, order, task, task if shared else 0)
            else:
                search_columns(rule, limits, plan, search, head, parts.counted[:job], task)
        if thread:
            hand_in(team.board, thread)
        elif job == _ANSWER and read_answers(rule, limits, plan, search, head, parts.tallies):
            job, shared, n_tasks = n_parts if shared else 1, True, len(search.candidates)
        else:
            write_order(rule, limits, plan, search, order)
            job = _ANSWER
            n_trees -= head["step"] == FINISH
            if n_trees <= 0:
                return
