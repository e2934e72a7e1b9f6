"""Work on the pieces of a file-backed table, for callers that do not import Dask themselves."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cloudpickle
import dask
from distributed import Client, Future, KilledWorker

from ensembla.distributed.cluster import Cluster, current_cluster, releasing, room_in, use
from ensembla.distributed.samples import bytes_per_row
from ensembla.distributed.table import once
from ensembla.runtime.threads import core_budget

_SECONDS_TO_CONNECT = 10
_PIECES_AHEAD_PER_CORE = 2


@contextmanager
def connected(address: str, sample_rows: int | None) -> Iterator[Cluster]:
    """Connect to a scheduler, and use its cluster within the block."""
    with (
        warnings.catch_warnings(),
        Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client,
        use(client, sample_rows=sample_rows),
    ):
        # It is the model, which has to be sent.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            yield current_cluster()
        except KilledWorker as error:
            raise ValueError(
                "Workers kept dying on one task, most likely for lack of memory. Give them more, "
                "or pass a lower --sample-rows."
            ) from error


def fits_everywhere(cluster: Cluster, n_rows: int, n_columns: int) -> bool:
    """Test whether this machine and every worker can fit on a whole table."""
    room = min(room_in(None), *(worker.room for worker in cluster.workers()))
    return n_rows <= min(cluster.sample_rows or n_rows, room / bytes_per_row(n_columns, 1))


def lazily(function: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any]:
    """Return the lazy `function(piece)` of each piece."""
    shared = once(function)
    return [dask.delayed(_call)(shared, cloudpickle.dumps(piece)) for piece in pieces]


def in_order(
    cluster: Cluster, function: Callable[[Any], Any], pieces: Iterable[Any]
) -> Iterator[Any]:
    """Yield `function(piece)` of each piece, holding only a few results at any time."""
    client, ahead = cluster.client, _PIECES_AHEAD_PER_CORE * cluster.n_cores
    shared = client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)
    waiting: deque[Future] = deque()
    with releasing([shared]), releasing(waiting):
        for piece in pieces:
            waiting.append(client.submit(_call, shared, cloudpickle.dumps(piece), pure=False))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _call(function: Callable[[Any], Any], piece: bytes) -> Any:
    with core_budget(1):
        return function(cloudpickle.loads(piece))
