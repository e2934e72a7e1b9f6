"""Running DuckDB's readers."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,  # reading a file must never reach for the network
    "enable_external_file_cache": False,  # it would grow with the file
    "temp_directory": "",
}
_HIGHEST_LIMIT = 2**36


def file_literal(path: Path) -> str:
    """SQL for exactly this file. DuckDB would take ``*`` and brackets in its name as a pattern."""
    return literal(glob.escape(str(path.absolute())))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def stream_within(query: str, rows: int, label: str, most_bytes: int) -> Iterator[pa.Table]:
    """As ``stream``, for text, of which DuckDB keeps all that it has read up to its memory limit.

    Where some rows are so long that they need more, reading goes on with a higher limit.
    """
    done = 0
    try:
        for batch in stream(query, rows, label, most_bytes):
            done += len(batch)
            yield batch
    except _OverLimit:
        if most_bytes > _HIGHEST_LIMIT:
            raise
        yield from stream_within(f"FROM ({query}) OFFSET {done}", rows, label, 8 * most_bytes)


class _OverLimit(MemoryError):
    """DuckDB has run out of the memory that it may use."""


def stream(query: str, rows: int, label: str, most_bytes: int | None = None) -> Iterator[pa.Table]:
    with _connection(label) as connection:
        if most_bytes is not None:
            connection.execute(f"SET memory_limit = '{most_bytes}B'")
        for batch in connection.sql(query).to_arrow_reader(rows) or ():
            yield pa.Table.from_batches([batch])


def fetch(query: str, label: str) -> Sequence[tuple]:
    with _connection(label) as connection:
        return connection.execute(query).fetchall()


@contextmanager
def _connection(label: str) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if str(error).startswith("Out of Memory Error"):
            raise _OverLimit from error
        raise ValueError(
            f"{label} cannot be read: {_cause(str(error))}. Correct it or export it again."
        ) from error
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise error.__cause__ from None
        raise


def _cause(message: str) -> str:
    """DuckDB's account of a fault, without its advice on options that our users do not have."""
    account = re.split(r"Possible (?:fixes|Solution)|\nLINE \d|Try ", message)[0]
    account = re.sub(r' in file "[^"]*rows\.json"', "", account)  # our copy, not the user's file
    lines = [line.strip(" .")[:200] for line in account.splitlines() if line.strip()]
    return re.sub(r"^(\w[\w ]* Error: )+", "", "; ".join(lines[:2] + lines[2:][-1:]))
