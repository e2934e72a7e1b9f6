"""Opening a table file of any supported format. Its content, not its name, tells the format."""

import codecs
import errno
import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from ensembla.files.tables.delimited import open_delimited
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.parquet import open_parquet
from ensembla.files.tables.raw import RawTable
from ensembla.files.tables.records import is_json, open_json

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_table(
    source: str | Path, options: ReadOptions, expected: Sequence[str] = ()
) -> Iterator[RawTable]:
    """Open a file, a folder of Parquet files, or standard input (``-``).

    Column names that are ``expected`` help to find the header and the worksheet.
    """
    path, label = Path(source), str(source)
    with tempfile.TemporaryDirectory(prefix="ensembla-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        if label == "-":
            path, label = _spool(sys.stdin.buffer, scratch / "input"), "Standard input"
        elif not path.exists():
            raise FileNotFoundError(errno.ENOENT, "No such file; check the name and folder", label)
        elif not path.is_file() and not path.is_dir():
            with open(path, "rb") as pipe:
                path = _spool(pipe, scratch / "input")
        if path.is_dir():
            yield open_parquet(path, label, options)
        else:
            yield _open_file(path, label, options, expected, scratch)


def _open_file(
    path: Path, label: str, options: ReadOptions, expected: Sequence[str], scratch: Path
) -> RawTable:
    if _start(path).startswith(_GZIP):
        path = _unpack(path, label, scratch)
    start = _start(path)
    if start.startswith(_PARQUET) and b"\0" in start:
        return open_parquet(path, label, options)
    if start.startswith(_WORKBOOKS):
        from ensembla.files.tables.workbook import open_workbook

        return open_workbook(path, label, options, expected)
    with _decoded(path, label, options.encoding) as text:
        if is_json(start.decode(options.encoding, errors="ignore")):
            return open_json(text, label, options, scratch)
        return open_delimited(text, label, options, expected, scratch)


@contextmanager
def _decoded(path: Path, label: str, encoding: str) -> Iterator[TextIO]:
    try:
        name = codecs.lookup(encoding).name
        "".encode(name)  # refuses codecs that are not for text
    except LookupError as error:
        raise ValueError(f"--encoding: {encoding!r} is unknown. Try cp1252 or utf-16.") from error
    try:
        with open(path, encoding="utf-8-sig" if name == "utf-8" else name) as text:
            yield text
    except UnicodeError as error:
        raise ValueError(
            f"{label} is not {encoding} text. Name its encoding, such as --encoding cp1252 or "
            "--encoding utf-16, or save it as CSV in UTF-8, Parquet or xlsx."
        ) from error


def _start(path: Path) -> bytes:
    with open(path, "rb") as stream:
        return stream.read(1024)


def _spool(stream: IO[bytes] | gzip.GzipFile, path: Path) -> Path:
    with open(path, "wb") as out:
        shutil.copyfileobj(stream, out)
    return path


def _unpack(path: Path, label: str, scratch: Path) -> Path:
    try:
        with gzip.open(path) as packed:
            return _spool(packed, scratch / "unpacked")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{label} is a damaged gzip file ({error}). Copy it again.") from error
