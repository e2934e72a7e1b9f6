"""The caller's Dask client, as the backend that estimators send their tasks to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, as_completed, default_client
from distributed.system import MEMORY_LIMIT

from ensembla.inputs.parameters import ParameterError, whole_number
from ensembla.runtime.backend import active_backend, using
from ensembla.runtime.threads import core_budget

# Dask starts to spill at this share of a worker's limit; the libraries alone take `_LIBRARIES`.
_USABLE_SHARE = 0.7
_LIBRARIES = 350_000_000
_VERSION = "ensembla:__version__"


class Worker(NamedTuple):
    """`room` is how many bytes it has for data."""

    address: str
    n_threads: int
    room: int


@dataclass(frozen=True)
class Cluster:
    """A client, and the settings that it is used with."""

    client: Client
    sample_rows: int | None = None

    def __post_init__(self) -> None:
        # Dask would wait for ever on workers that cannot unpickle a task.
        ours, found = (
            resolve_name(_VERSION),
            self.client.run(resolve_name, _VERSION, on_error="return"),
        )
        for address, version in found.items():
            if version != ours and not isinstance(version, OSError):
                raise ValueError(f"Worker {address} needs ensembla {ours}, but answers: {version}.")

    def workers(self) -> list[Worker]:
        """Return the workers that are there now, waiting a little if there are none."""
        while not (known := self.client.scheduler_info(n_workers=-1)["workers"]):
            patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
            try:
                self.client.wait_for_workers(1, patience)
            except TimeoutError:
                raise TimeoutError("The Dask cluster has no workers. Start some.") from None
        return [
            Worker(address, facts["nthreads"], room_in(facts["memory_limit"], len(known)))
            for address, facts in known.items()
        ]

    @property
    def n_cores(self) -> int:
        """How many tasks can run at once."""
        return sum(worker.n_threads for worker in self.workers())

    def run(
        self, tasks: Sequence[Callable[[Any], Any]], shared: Any, take: Callable[[int, Any], None]
    ) -> None:
        """Call `take(position, task(shared))` as each task ends; see `Backend`."""
        waiting = set(range(len(tasks)))
        # Dask reruns the tasks of a lost worker, but cannot recover data that only we can send.
        for _ in range(1 + allowed_failures()):
            self.workers()
            (work,) = self.client.scatter([_Work(tasks, shared)], broadcast=True, hash=False)
            positions = {
                self.client.submit(
                    _run_task, position, work, pure=False, priority=-position
                ): position
                for position in sorted(waiting)
            }
            with releasing([work, *positions]), suppress(CancelledError):
                for future in as_completed(positions, self.client.loop):
                    take(positions[future], future.result())
                    future.release()
                    waiting.remove(positions[future])
                return
        raise MemoryError(
            "Workers kept dying, most likely because the data does not fit in their memory. "
            "Pass it as a Dask DataFrame or Array."
        )

    def compute(self, lazy: Any) -> Any:
        """Return the value of a lazy result."""
        future = self.client.compute(lazy)
        with releasing([future]):
            return future.result()


@contextmanager
def releasing(futures: Iterable[Future]) -> Iterator[None]:
    """Leave nothing on the cluster after the block, even if a traceback keeps the futures."""
    try:
        yield
    finally:
        for future in futures:
            future.release()


@contextmanager
def use(client: Client, *, sample_rows: int | None = None) -> Iterator[None]:
    """Within the block, estimators that this thread fits do their work on `client`'s cluster.

    Parameters
    ----------
    client : distributed.Client
        It is left open.
    sample_rows : int or None
        For forests and bagging on a Dask collection, about how many rows a member draws from.
        None takes as many as a worker has memory for; a number gives one model on any cluster.
    """
    if not isinstance(client, Client) or client.asynchronous:
        raise ParameterError("client", "a distributed.Client that is not asynchronous", client)
    rows = None if sample_rows is None else whole_number("sample_rows", sample_rows, 1)
    with using(Cluster(client, rows)):
        yield


def current_cluster() -> Cluster:
    """Return the cluster named by `use`, or else that of Dask's default client."""
    if isinstance(backend := active_backend(), Cluster):
        return backend
    try:
        return Cluster(default_client())
    except ValueError:
        raise ValueError(
            "Fitting on a Dask collection needs a cluster. Start a distributed.Client and fit "
            "inside `with ensembla.distributed.use(client):`, or pass X.compute() if it fits."
        ) from None


def room_in(memory_limit: int | None, n_workers: int = 1) -> int:
    """Return the bytes free for data. Workers without a limit are taken to share this machine."""
    limit = memory_limit or MEMORY_LIMIT // n_workers
    return max(int(_USABLE_SHARE * limit) - _LIBRARIES, limit // 10)


def allowed_failures() -> int:
    """Return how many lost workers Dask lets one piece of work survive."""
    return dask.config.get("distributed.scheduler.allowed-failures")


@dataclass(frozen=True, eq=False)
class _Work:
    """Tasks travel with their data, so that arrays which they share are sent once too."""

    tasks: Sequence[Callable[[Any], Any]]
    shared: Any


def _run_task(position: int, work: _Work) -> Any:
    with core_budget(1):
        return work.tasks[position](work.shared)
