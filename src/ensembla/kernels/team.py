"""Hand tasks of a few microseconds to threads that wait inside a kernel.

The leader offers each helper a task, does its own, and then takes back every task that no helper
has claimed. So a helper that is late, or never runs, costs nothing and cannot cause a deadlock.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ensembla.kernels.arrays import Array
from ensembla.runtime.compile import inlined

# The board has one row per thread, wide enough that no two share a cache line.
_ROW = 16
_IDLE, _OFFERED, _CLAIMED = range(3)
# The leader's row is not needed for offers.
_DISMISSED, _JOB = 0, 1
_SPINS_BEFORE_YIELDING = 4096
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def new_board(n_threads: int) -> Array:
    """Return the array through which a team talks."""
    return np.zeros(n_threads * _ROW, np.int64)


def dismiss(board: Array) -> None:
    """Make every helper return."""
    board[_DISMISSED] = 1


def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


@intrinsic
def _read(typing: Any, board: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_item(context, builder, signature, arguments), "acquire", 8)

    return types.int64(board, types.int64), emit


@intrinsic
def _write(typing: Any, board: Any, position: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        item = _item(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], item, "release", 8)

    return types.none(board, types.int64, types.int64), emit


@intrinsic
def _replace(typing: Any, board: Any, position: Any, expected: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = _item(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(item, *arguments[2:], "seq_cst"), 1)

    return types.boolean(board, types.int64, types.int64, types.int64), emit


@intrinsic
def _yield_core(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        shape = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, shape, _YIELD), [])

    return types.none(), emit


@inlined
def _wait_a_little(spins: int) -> int:
    if spins < _SPINS_BEFORE_YIELDING:
        return spins + 1
    _yield_core()
    return 0


@inlined
def offer(board: Array, job: int, n_tasks: int) -> None:
    """Leader: offer tasks 1 to `n_tasks` - 1 of a job."""
    if n_tasks > 1:
        board[_JOB] = job
    for task in range(1, n_tasks):
        _write(board, task * _ROW, _OFFERED)


@inlined
def take_back(board: Array, task: int) -> bool:
    """Leader: return True if it must do the task itself, or False once a helper has done it."""
    if task == 0 or _replace(board, task * _ROW, _OFFERED, _IDLE):
        return True
    spins = 0
    while _read(board, task * _ROW) != _IDLE:
        spins = _wait_a_little(spins)
    return False


@inlined
def claim(board: Array, task: int) -> int:
    """Helper: wait for its task and return the job, or -1 once dismissed."""
    spins = 0
    while not _read(board, _DISMISSED):
        offered = _read(board, task * _ROW) == _OFFERED
        if offered and _replace(board, task * _ROW, _OFFERED, _CLAIMED):
            return board[_JOB]
        spins = _wait_a_little(spins)
    return -1


@inlined
def hand_in(board: Array, task: int) -> None:
    """Helper: report its task done."""
    _write(board, task * _ROW, _IDLE)
