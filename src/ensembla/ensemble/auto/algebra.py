"""Linear algebra that gives the same bits on any number of cores."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_settings = ExitStack()
_users = 0

_native_pools = cache(ThreadpoolController)


@contextmanager
def steady_algebra() -> Iterator[None]:
    """Hold BLAS to one thread, and let solvers stop at their step limit without a warning.

    Both settings belong to the process, so the first thread in makes them and the last undoes them.
    """
    global _users
    with _lock:
        if not _users:
            _settings.enter_context(_native_pools().limit(limits=1, user_api="blas"))
            _settings.enter_context(
                warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
            )
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _settings.close()
