"""The one place from which work on members is sent to threads, processes or a cluster.

A task is a picklable object with an `estimator`, called with the data that all tasks share.

- Ensembla's models and scikit-learn's trees release the GIL and share no state, so they run on
  threads.
- Other models may do neither (liblinear and libsvm have one random generator per process). They
  run in joblib's workers if `n_jobs` asks for several; otherwise in turn, each on its own threads.
- With a backend active, all go there, one per core.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any, Protocol

import joblib
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from ensembla.ensemble.bagged import Bagged
from ensembla.runtime.backend import Backend, active_backend
from ensembla.runtime.progress import progress_bar
from ensembla.runtime.threads import core_budget, raise_if_stopped, run_tasks, thread_count

_THREAD_SAFE = ("ensembla.", "sklearn.tree.", "sklearn.ensemble._forest")
# With fewer tasks than this per worker, one slow task would leave the other cores idle.
_TASKS_PER_WORKER = 4
_ONE_AT_A_TIME = threading.Lock()


class MemberTask(Protocol):
    """A piece of work on one member."""

    @property
    def estimator(self) -> Any:
        """The model that the task fits or asks."""

    def __call__(self, shared: Any, /) -> Any:
        """Do the work."""


def dispatch(
    tasks: Sequence[MemberTask],
    shared: Any,
    n_jobs: int | None,
    verbose: bool | int = False,
    description: str = "Fitting members",
) -> list[Any]:
    """Return `[task(shared) for task in tasks]`, computed within the budget of `n_jobs`."""
    if backend := active_backend():
        with progress_bar(description, len(tasks), verbose) as advance, member_threads(n_jobs):
            return _dispatch_to(backend, tasks, shared, advance)
    n_threads = thread_count(n_jobs)
    n_processes = joblib.effective_n_jobs(None) if n_jobs is None else n_threads
    in_turn, on_threads, in_processes = _sort_tasks(tasks, n_threads, n_processes)
    results: list[Any] = [None] * len(tasks)
    config = get_config()

    with progress_bar(description, len(tasks), verbose) as advance:

        def run(position: int) -> None:
            raise_if_stopped()
            results[position] = tasks[position](shared)
            advance(1)

        def run_on_thread(position: int) -> None:
            with config_context(**config):
                run(position)

        with member_threads(n_jobs):
            for position in in_turn:
                run(position)
            run_tasks(run_on_thread, on_threads, n_threads)
        sent = [tasks[position] for position in in_processes]
        for index, result in _run_in_processes(sent, shared, n_processes, advance, verbose):
            results[in_processes[index]] = result
    return results


@contextmanager
def member_threads(n_jobs: int | None) -> Iterator[None]:
    """Hold the members that run in this thread, and their BLAS and OpenMP, to `n_jobs` cores."""
    n_threads = thread_count(n_jobs)
    limit: AbstractContextManager[Any] = nullcontext()
    # BLAS has one limit per process: threads that set and restored it would race.
    if n_threads < thread_count(None) and threading.current_thread() is threading.main_thread():
        limit = _native_pools(len(sys.modules)).limit(limits=n_threads)
    with core_budget(n_threads), limit:
        yield


@lru_cache(maxsize=1)
def _native_pools(n_modules: int) -> ThreadpoolController:
    """Looking for the libraries takes milliseconds, and only an import can bring a new one."""
    return ThreadpoolController()


def _dispatch_to(
    backend: Backend, tasks: Sequence[MemberTask], shared: Any, advance: Callable[[int], None]
) -> list[Any]:
    """If tasks are too few to fill the cluster, bagged members stay here and spread their own."""
    are_few = len(tasks) < _TASKS_PER_WORKER * backend.n_cores
    results = {}
    for position, task in enumerate(tasks):
        if are_few and isinstance(task.estimator, Bagged):
            results[position] = task(shared)
            advance(1)
    sent = [position for position in range(len(tasks)) if position not in results]
    if sent:
        calls = [partial(_run_on_worker, tasks[position], get_config()) for position in sent]

        def take(position: int, result: Any) -> None:
            results[sent[position]] = result
            advance(1)

        backend.run(calls, shared, take)
    return [results[position] for position in range(len(tasks))]


def _run_on_worker(task: MemberTask, config: dict[str, Any], shared: Any) -> Any:
    turn = nullcontext() if _is_thread_safe(task.estimator) else _ONE_AT_A_TIME
    with turn, config_context(**config):
        return task(shared)


def _sort_tasks(
    tasks: Sequence[MemberTask], n_threads: int, n_processes: int
) -> tuple[list[int], list[int], list[int]]:
    """Return the positions of the tasks to run in turn, on threads and in processes."""
    distinct = {id(task.estimator): task.estimator for task in tasks}
    is_safe = {key: _is_thread_safe(estimator) for key, estimator in distinct.items()}
    safe = [i for i, task in enumerate(tasks) if is_safe[id(task.estimator)]]
    others = [i for i, task in enumerate(tasks) if not is_safe[id(task.estimator)]]
    if n_processes > 1 and others and len(tasks) > 1:
        # Foreign trees go along, so that they overlap with the other foreign members.
        safe = [i for i in safe if _is_ours(tasks[i].estimator)]
        in_turn, in_processes = [], sorted(set(range(len(tasks))) - set(safe))
    else:
        in_turn, in_processes = others, []
    if len(safe) < _TASKS_PER_WORKER * n_threads:
        in_turn += [i for i in safe if _uses_every_core(tasks[i].estimator)]
        safe = [i for i in safe if not _uses_every_core(tasks[i].estimator)]
    return in_turn, safe, in_processes


def _is_ours(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("ensembla.")


def _uses_every_core(estimator: Any) -> bool:
    return _is_ours(estimator) and getattr(estimator, "n_jobs", 1) in (None, -1)


def _is_thread_safe(estimator: Any) -> bool:
    if not type(estimator).__module__.startswith(_THREAD_SAFE):
        return False
    parts = [part for part in estimator.get_params().values() if hasattr(part, "fit")]
    return all(type(part).__module__.startswith(_THREAD_SAFE) for part in parts)


def _run_in_processes(
    tasks: Sequence[MemberTask],
    shared: Any,
    n_processes: int,
    advance: Callable[[int], None],
    verbose: bool | int,
) -> Iterator[tuple[int, Any]]:
    """Yield each task's position and result. Tasks go in batches, as each carries the data."""
    if not tasks:
        return
    # Copies of one model take about equally long, so only a progress bar needs more batches.
    alike = all(task.estimator is tasks[0].estimator for task in tasks) and not verbose
    n_batches = min(len(tasks), n_processes * (1 if alike else _TASKS_PER_WORKER))
    workers = Parallel(n_processes, return_as="generator" if verbose else "list", batch_size=1)
    batches = (delayed(_run_batch)(tasks[first::n_batches], shared) for first in range(n_batches))
    for first, results in enumerate(workers(batches)):
        advance(len(results))
        yield from zip(range(first, len(tasks), n_batches), results, strict=True)


def _run_batch(tasks: Sequence[MemberTask], shared: Any) -> list[Any]:
    return [task(shared) for task in tasks]
