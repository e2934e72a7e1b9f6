"""Writing batches of rows as CSV or Parquet."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables import parquet
from ensembla.runtime.atomic import atomic_write, check_writable

_NOT_WRITTEN = (".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".gz", ".zip")

_FORMULA = r"^\s*[=@+\-＝＠＋－]|^[\t\r]"
_HARMLESS = r"^[-+][\d., ]*([eE][-+]?\d+)?%?$"  # -1, +1, a lone sign


def check_destination(path: Path | None) -> None:
    if path is None:
        return
    if path.suffix.lower() in _NOT_WRITTEN:
        raise ValueError(f"Cannot write {path.suffix} files. End the name in .csv or .parquet.")
    check_writable(path)


def write_table(batches: Iterable[pa.Table], path: Path | None) -> None:
    """Write to ``path``, whole or not at all, or as CSV to standard output if it is None."""
    if path is None:
        _write_text(batches, sys.stdout.buffer, ",")
        return
    suffix = path.suffix.lower()
    with atomic_write(path) as stream:
        if suffix in parquet.SUFFIXES:
            _write_parquet(batches, stream)
        else:
            _write_text(batches, stream, "\t" if suffix == ".tsv" else ",")


def _write_parquet(batches: Iterable[pa.Table], stream: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    rest = iter(batches)
    first = next(rest)
    with ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for batch in rest:
            writer.write_table(batch)


def _write_text(batches: Iterable[pa.Table], stream: BinaryIO, separator: str) -> None:
    # Arrow's own writer puts quotes around all text, which gets in the way of cut, grep and sort.
    for index, batch in enumerate(batches):
        if index == 0:
            names = _fields(pa.array(batch.column_names), separator).to_pylist()
            stream.write(f"{separator.join(names)}\n".encode())
        columns = [_fields(column.combine_chunks(), separator) for column in batch.columns]
        lines = pc.binary_join_element_wise(*columns, _text(separator), null_handling="replace")
        whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
        stream.write(pc.binary_join(whole, _text("\n"))[0].as_buffer())
        stream.write(b"\n")


def _fields(values: pa.Array, separator: str) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _fields(values.dictionary, separator).take(values.indices)
    if pa.types.is_nested(values.type) or pa.types.is_interval(values.type):
        raise ValueError(f"CSV cannot hold values of type {values.type}. Write to a .parquet file.")
    text = values.cast(pa.large_string())
    if pa.types.is_primitive(values.type):
        return text
    is_formula = pc.match_substring_regex(text, _FORMULA)
    if is_formula.true_count:
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    # Semicolons and tabs too: a spreadsheet may split there, and a formula could follow.
    needs_quotes = pc.match_substring_regex(text, f'["\r\n\t;{separator}]')
    if not needs_quotes.true_count:
        return text
    escaped = pc.replace_substring(text, '"', '""')
    in_quotes = pc.binary_join_element_wise(_text('"'), escaped, _text('"'), _text(""))
    return pc.if_else(needs_quotes, in_quotes, text)


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())
