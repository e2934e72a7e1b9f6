"""Results that wait on a worker's disk, not in its memory.

Dask would spill them by itself, but only once they fill most of the memory that a fit needs.
"""

import pickle
import weakref
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import get_worker


class Stored:
    """A value in a file, which lasts as long as this object. Sent elsewhere, it is the value."""

    def __init__(self, value: Any) -> None:
        self._path = Path(get_worker().local_directory) / f"ensembla-{uuid4().hex}"
        weakref.finalize(self, self._path.unlink, missing_ok=True)
        self._path.write_bytes(pickle.dumps(value, protocol=5))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._path.read_bytes(),)


def fetch(held: Any) -> Any:
    """Return the value of a `Stored`, whether or not it has been sent here."""
    return pickle.loads(held._path.read_bytes()) if isinstance(held, Stored) else held
