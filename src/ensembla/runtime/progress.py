"""What the library tells a waiting user, always on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def progress_bar(description: str, total: int, show: bool | int) -> Iterator[Callable[[int], None]]:
    """Yield a function that any thread calls with the number of steps it has just finished."""
    if not show:
        yield lambda steps: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


@cache
def announce_compiling(can_save: bool) -> None:
    """Say, once in a process, why the first run is slow."""
    outlook = (
        "later runs reuse the result"
        if can_save
        else "set ENSEMBLA_CACHE_DIR to a writable folder to keep the result"
    )
    print(
        f"ensembla: compiling for this machine (up to a minute or so); {outlook}.", file=sys.stderr
    )
