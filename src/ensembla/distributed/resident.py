"""The worker's side of boosting: shards that stay in its process from order to order.

A shard changes with every order, so it is kept out of Dask's store, which may copy or spill what it
holds at any time. Dask holds the result of the task that built it, and the shard lives as long.
"""

import asyncio
import logging
import mmap
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from ensembla.distributed.cluster import room_in
from ensembla.runtime.threads import run_tasks
from ensembla.tree.histogram.shards import Shard, combine

# The rest of a worker's room is for the partitions that shards are built from.
_SHARE_FOR_SHARDS = 0.6
_SECONDS_BETWEEN_CHECKS = 0.5
_ALIGNMENT = 64


class Calls(NamedTuple):
    """Pickled (method, arguments) for the shards of one fit, the first of which is call `first`.

    If `keys` are given, the fit's other shards are stale.
    """

    fit: str
    first: int
    pickled: Sequence[bytes]
    keys: frozenset[str] | None = None


class Reply(NamedTuple):
    """The shards that made the last call, and their results: one for all, if it was an order."""

    keys: list[str]
    results: list[Any]


class _Resident:
    """A shard, and how many calls it has made. One that finds no room lives in a file."""

    _GROUPS = ("table", "rows", "parts")

    def __init__(self, shard: Shard, free_bytes: float, folder: str) -> None:
        self.shard, self.n_calls, self.result = shard, 0, None
        arrays = {
            (group, name): array
            for group in self._GROUPS
            for name, array in getattr(shard, group)._asdict().items()
            if isinstance(array, np.ndarray) and array.size
        }
        self.n_bytes = sum(array.nbytes for array in arrays.values())
        self._places: dict[tuple[str, str], tuple[Any, ...]] = {}
        if self.n_bytes > free_bytes:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  It lasts as we do.
            for place, array in arrays.items():
                start = self._file.seek(-self._file.tell() % _ALIGNMENT, 1)
                self._file.write(np.ascontiguousarray(array).data)
                self._places[place] = array.shape, array.dtype, start
            self._file.flush()
            self.n_bytes = 0
            self._point_at(None)

    def catch_up(self, calls: Calls) -> bool:
        """Make the calls that this shard has not; return False if it lacks earlier ones."""
        if self.n_calls < calls.first:
            return False
        due = calls.pickled[self.n_calls - calls.first :]
        with self._in_memory():
            for number, pickled in enumerate(due, 1):
                method, arguments = pickle.loads(pickled)
                if method == "answer" and number < len(due):
                    arguments[0].head["counted"] = -1  # Nobody waits for that histogram.
                self.result = getattr(self.shard, method)(*arguments)
                self.n_calls += 1
        return True

    @contextmanager
    def _in_memory(self) -> Iterator[None]:
        # Mapped pages count towards the limit at which a worker is killed.
        self._point_at(mmap.mmap(self._file.fileno(), 0) if self._places else None)
        try:
            yield
        finally:
            self._point_at(None)

    def _point_at(self, memory: mmap.mmap | None) -> None:
        for (group, name), (shape, dtype, start) in self._places.items():
            array = None if memory is None else np.ndarray(shape, dtype, memory, start)
            setattr(self.shard, group, getattr(self.shard, group)._replace(**{name: array}))


# By worker address, fit, and key of the task that built the shard.
_residents: dict[tuple[str, str, str], _Resident] = {}
_ONE_AT_A_TIME = threading.Lock()


def settle(rows: Any, build: Callable[..., Shard], first_row: int, fit: str, name: bytes) -> None:
    """As the task whose key is `name`, build a shard and keep it on this worker."""
    worker, key = get_worker(), name.decode()
    shard = build(rows, first_row)
    with _ONE_AT_A_TIME:
        held = sum(resident.n_bytes for resident in list(_residents.values()))
        free = _SHARE_FOR_SHARDS * room_in(worker.memory_manager.memory_limit) - held
        _residents[worker.address, fit, key] = _Resident(shard, free, worker.local_directory)
    worker.loop.add_callback(_evict_once_released, worker, fit, key)


async def _evict_once_released(worker: Any, fit: str, key: str) -> None:
    """Dask forgets the key when the fit ends, even if the client has crashed."""
    while key in worker.state.tasks:
        await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
    _residents.pop((worker.address, fit, key), None)


async def call_shards(calls: Calls, dask_worker: Any) -> Reply:
    """Answer the client directly, which takes a fraction of the time that a task does."""
    arguments = calls, dask_worker.address, dask_worker.state.nthreads
    return await asyncio.to_thread(_call_shards, *arguments)


def _call_shards(calls: Calls, address: str, n_threads: int) -> Reply:
    with _ONE_AT_A_TIME:
        here = {
            at[2]: each for at, each in _residents.copy().items() if at[:2] == (address, calls.fit)
        }
        for key in here.keys() - calls.keys if calls.keys is not None else ():
            del here[key]
            _residents.pop((address, calls.fit, key), None)
        done = run_tasks(lambda each: each.catch_up(calls), list(here.values()), n_threads)
        keys = [key for key, is_done in zip(here, done, strict=True) if is_done]
        results: list[Any] = [here[key].result for key in keys]
    method, arguments = pickle.loads(calls.pickled[-1])
    return Reply(keys, [combine(arguments[0], results)] if keys and method == "answer" else results)


# A worker logs every direct call, and a fit makes thousands.
logging.getLogger("distributed.worker").addFilter(
    lambda record: record.args != (call_shards.__name__,)
)
