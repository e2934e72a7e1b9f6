"""The seam through which work leaves this machine. `ensembla.distributed` stands behind it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from typing import Any, Protocol, TypeVar, cast

import numpy as np

Method = TypeVar("Method", bound=Callable[..., Any])


class Backend(Protocol):
    """Runs picklable tasks elsewhere."""

    @property
    def n_cores(self) -> int:
        """How many tasks can run at once."""

    def run(
        self, tasks: Sequence[Callable[[Any], Any]], shared: Any, take: Callable[[int, Any], None]
    ) -> None:
        """Call `take(position, task(shared))` as each task ends, roughly in order.

        `shared` is sent to each worker once.
        """


_active: ContextVar[Backend | None] = ContextVar("backend", default=None)


def active_backend() -> Backend | None:
    """Return the backend that this thread was asked to fit on, if any."""
    return _active.get()


@contextmanager
def using(backend: Backend | None) -> Iterator[None]:
    """Within the block, this thread fits on `backend`; None means this machine."""
    token = _active.set(backend)
    try:
        yield
    finally:
        _active.reset(token)


def is_partitioned(data: Any) -> bool:
    """Test for a Dask collection without importing Dask."""
    return type(data) is not np.ndarray and hasattr(type(data), "__dask_graph__")


def fit_partitioned(model: Any, arguments: dict[str, Any]) -> Any:
    """Fit a model on a Dask collection, given the arguments of its `fit` by name."""
    # Loaded by name: that layer lies above this one, and needs Dask, which the data shows is there.
    return import_module("ensembla.distributed.fitting").fit(model, arguments)


def ask_partitioned(model: Any, method: str, X: Any, params: dict[str, Any]) -> Any:
    """Return a method's answer for a Dask collection, as a lazy one."""
    return import_module("ensembla.distributed.lazy").ask(model, method, X, params)


def lazy_on_partitions(method: Method) -> Method:
    """Make a prediction method answer a Dask collection with a lazy one."""

    @wraps(method)
    def answer(self: Any, X: Any, **params: Any) -> Any:
        if type(X) is np.ndarray or not is_partitioned(X):
            return method(self, X, **params)
        return ask_partitioned(self, method.__name__, X, params)

    return cast(Method, answer)
