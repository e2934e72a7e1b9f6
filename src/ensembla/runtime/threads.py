"""Run tasks on threads. Kernels release the GIL, so threads share the data and still scale."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numpy as np

Task = TypeVar("Task")
Result = TypeVar("Result")

# The pool starts a thread only when none is idle; a high ceiling lets tasks start tasks.
_MOST_THREADS = 4096


class _Surroundings(threading.local):
    """What a task inherits from the `run_tasks` call that started it."""

    cores: int | None = None
    stop: np.ndarray | None = None


_surroundings = _Surroundings()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="ensembla")


_machine_cores = cache(joblib.cpu_count)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _free_cores() -> int:
    if _surroundings.cores is not None:
        return _surroundings.cores
    # joblib's and Dask's worker processes are told their share through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share) > 0:
        return min(int(share), _machine_cores())
    backend, _ = joblib.parallel.get_active_backend()
    return 1 if backend.nesting_level else _machine_cores()


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 mean every free core, -2 all but one, and so on."""
    if n_jobs is None:
        return _free_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _free_cores() + 1 + int(n_jobs))


@contextmanager
def core_budget(n_cores: int) -> Iterator[None]:
    """Within the block, `n_jobs=None` in this thread means `n_cores`."""
    outer, _surroundings.cores = _surroundings.cores, n_cores
    try:
        yield
    finally:
        _surroundings.cores = outer


def stop_flag() -> np.ndarray:
    """Return one byte that turns 1 when the running task should give up. Long kernels poll it."""
    return np.zeros(1, np.uint8) if _surroundings.stop is None else _surroundings.stop


def raise_if_stopped() -> None:
    """End a task whose `run_tasks` call was interrupted or has failed elsewhere."""
    if _surroundings.stop is not None and _surroundings.stop[0]:
        raise _Stopped


class _Stopped(BaseException):
    """Unwinds a task; `run_tasks` raises the first real cause instead."""


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_threads: int,
    *,
    long: bool = False,
) -> list[Result]:
    """Return `[function(task) for task in tasks]`, computed on up to `n_threads` threads.

    The caller works too, unless tasks are `long`: then it only waits, so that it sees Ctrl-C at
    once and can raise the stop flag.
    """
    n_workers = min(n_threads, len(tasks))
    caller_works = not long or threading.current_thread() is not threading.main_thread()
    if n_workers <= 1 and caller_works:
        return [function(task) for task in tasks]

    results: list[Any] = [None] * len(tasks)
    waiting = iter(range(len(tasks)))
    handing_out = threading.Lock()
    failures: list[BaseException] = []
    stop = stop_flag()
    cores_each = max(1, n_threads // max(1, n_workers))

    def next_index() -> int | None:
        with handing_out:
            return next(waiting, None)

    def work() -> None:
        outer = _surroundings.cores, _surroundings.stop
        _surroundings.cores, _surroundings.stop = cores_each, stop
        try:
            for index in iter(next_index, None):
                raise_if_stopped()
                results[index] = function(tasks[index])
        except BaseException as failure:
            failures.append(failure)
            stop[0] = 1
        finally:
            _surroundings.cores, _surroundings.stop = outer

    helpers = [_pool().submit(work) for _ in range(n_workers - caller_works)]
    try:
        if caller_works:
            work()
            helpers = [helper for helper in helpers if not helper.cancel()]
        # A timeout keeps the wait interruptible on every platform.
        while helpers and not _interrupted(failures) and wait(helpers, timeout=0.1).not_done:
            pass
    except BaseException:
        stop[0] = 1
        raise
    if failures:
        raise next((f for f in failures if not isinstance(f, _Stopped)), failures[0])
    raise_if_stopped()
    return results


def _interrupted(failures: list[BaseException]) -> bool:
    return any(isinstance(failure, KeyboardInterrupt) for failure in failures)


def even_slices(length: int, n_slices: int) -> list[slice]:
    """Cut `range(length)` into at most `n_slices` slices of nearly equal size."""
    n_slices = max(1, min(n_slices, length))
    return [slice(length * i // n_slices, length * (i + 1) // n_slices) for i in range(n_slices)]
