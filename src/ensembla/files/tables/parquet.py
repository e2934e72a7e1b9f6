"""Parquet: one file, or a folder of them that make up one table."""

import re
from collections.abc import Sequence
from pathlib import Path

from ensembla.files.tables import engine
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.raw import RawTable, batch_rows, check_width

SUFFIXES = ".parquet", ".pq"


def open_parquet(path: Path, label: str, options: ReadOptions) -> RawTable:
    query = all_rows(parts_of(path) if path.is_dir() else [path], is_folder=path.is_dir())
    names = [name.strip() for name, _ in describe(query, label)]
    rows = batch_rows(len(names))
    return RawTable(label, names, lambda: engine.stream(query, rows, label), options, is_typed=True)


def parts_of(folder: Path) -> list[Path]:
    """The files in the order of their names, part-2 before part-10."""
    parts = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
    ]
    if not parts:
        raise ValueError(f"{folder} is a folder without Parquet files. Name the table's file.")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def all_rows(parts: Sequence[Path], is_folder: bool) -> str:
    """The query for a table. In a folder, a subfolder such as ``year=2024`` gives a column."""
    settings = f"union_by_name = true, hive_partitioning = {is_folder}"
    return f"FROM read_parquet({_listed(parts)}, {settings})"


def describe(query: str, label: str) -> list[tuple[str, str]]:
    """Each column's name, and its type in SQL."""
    columns = [(name, kind) for name, kind, *_ in engine.fetch(f"DESCRIBE {query}", label)]
    check_width(len(columns), label)
    return columns


def row_counts(parts: Sequence[Path], label: str) -> list[int]:
    """Each file's number of rows, from its footer."""
    query = f"SELECT file_name, num_rows FROM parquet_file_metadata({_listed(parts)})"
    counts = dict(engine.fetch(query, label))
    return [counts[str(path.absolute())] for path in parts]


def _listed(parts: Sequence[Path]) -> str:
    return f"[{', '.join(map(engine.file_literal, parts))}]"
