"""The client's side of boosting: one shard per partition, called as if it were here.

Every call is noted. When a worker is lost, Dask builds its shards again on the others, which repeat
the calls so far and so reach the same state.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import dask
from dask.delayed import Delayed
from distributed import Future

from ensembla.distributed.cluster import Cluster, allowed_failures
from ensembla.distributed.resident import Calls, Reply, call_shards, settle
from ensembla.distributed.table import once
from ensembla.tree.histogram.shards import Shard


class RemoteShards:
    """`build(rows, first_row)` makes the shard of each of `parts`, which begin at `first_rows`."""

    def __init__(
        self,
        cluster: Cluster,
        parts: Sequence[Delayed],
        first_rows: Sequence[int],
        build: Callable[..., Shard],
    ) -> None:
        self._client, self._parts, self._first_rows = cluster.client, parts, first_rows
        self._build, self._fit = once(build), uuid4().hex
        self._futures: dict[int, Future] = {}
        self._calls: list[bytes] = []

    @contextmanager
    def settled(self) -> Iterator[Callable[..., list[Any]]]:
        """Build the shards, and yield the `ask` of a `ShardedGrower`."""
        try:
            self._settle(range(len(self._parts)))
            yield self._ask
        finally:
            for future in self._futures.values():
                future.release()

    def _settle(self, positions: Sequence[int]) -> None:
        lazy = []
        for position in positions:
            key = f"shard-{uuid4().hex}"
            arguments = self._parts[position], self._build, self._first_rows[position], self._fit
            # As bytes, because Dask would put a task's result in place of its key.
            lazy.append(dask.delayed(settle)(*arguments, key.encode(), dask_key_name=key))
        futures = self._client.compute(lazy, optimize_graph=False)
        self._futures.update(zip(positions, futures, strict=True))
        self._client.gather(list(self._futures.values()))

    def _ask(self, method: str, *arguments: Any) -> list[Any]:
        self._calls.append(pickle.dumps((method, arguments), protocol=5))
        replies = self._send(Calls(self._fit, len(self._calls) - 1, self._calls[-1:]))
        positions = self._positions()
        if {key for reply in replies for key in reply.keys} != positions.keys():
            replies, positions = self._recover(), self._positions()
        if method == "answer":
            return [result for reply in replies for result in reply.results]
        results = {positions[k]: r for reply in replies for k, r in zip(*reply, strict=True)}
        return [results[position] for position in range(len(self._parts))]

    def _recover(self) -> list[Reply]:
        self._client.gather(list(self._futures.values()))
        for _ in range(1 + allowed_failures()):
            positions = self._positions()
            replies = self._send(Calls(self._fit, 0, self._calls, frozenset(positions)))
            lost = positions.keys() - {key for reply in replies for key in reply.keys}
            if not lost:
                return replies
            # Dask has not noticed yet, or a retiring worker has handed on the key but no shard.
            self._settle(sorted(positions[key] for key in lost))
        raise ConnectionError("Workers kept being lost while boosting. See their logs for why.")

    def _positions(self) -> dict[Any, int]:
        return {future.key: position for position, future in self._futures.items()}

    def _send(self, calls: Calls) -> list[Reply]:
        """Return the replies of the workers that can be reached."""
        replies = self._client.run(call_shards, calls, on_error="return").values()
        for reply in replies:
            if isinstance(reply, Exception) and not isinstance(reply, OSError):
                raise reply
        return [reply for reply in replies if isinstance(reply, Reply)]
