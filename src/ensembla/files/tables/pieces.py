"""A folder of Parquet files as pieces, each of which any machine that sees the folder can read."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from ensembla.files.tables import engine, parquet
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.raw import Batch, RawTable
from ensembla.runtime.threads import even_slices

_CELLS_PER_PIECE = 4_000_000


@dataclass(frozen=True)
class Layout:
    """What all pieces share. ``blank`` is a query for no rows, with every file's columns."""

    label: str
    names: list[str]
    blank: str
    options: ReadOptions

    def table(self, batch: Batch) -> RawTable:
        """Some rows as a table whose messages still number them as in the whole folder."""
        table = _SomeRows(self.label, list(self.names), tuple, self.options, is_typed=True)
        table.batch = batch
        return table


class _SomeRows(RawTable):
    batch: Batch

    def batches(self) -> Iterator[Batch]:
        yield self.batch


@dataclass(frozen=True)
class Piece:
    """The ``rows`` of one file, before which the folder has ``rows_before`` in other files."""

    path: Path
    rows: slice
    rows_before: int

    def read(self, layout: Layout) -> Batch:
        if not self.path.exists():
            raise ValueError(
                f"A worker cannot find {self.path}. Keep the folder where every worker sees it, "
                "under the same path."
            )
        query = f"""
            {layout.blank} UNION ALL BY NAME
            SELECT * EXCLUDE file_row_number
            FROM read_parquet({engine.file_literal(self.path)},
                hive_partitioning = true, file_row_number = true)
            WHERE file_row_number >= {self.rows.start} AND file_row_number < {self.rows.stop}"""
        numbers = np.arange(self.rows.start, self.rows.stop) + self.rows_before + 1
        columns = pa.concat_tables(engine.stream(query, len(numbers), layout.label))
        batch = Batch(layout.names, columns, numbers)
        return batch.filter(~np.isin(numbers, layout.options.skip_rows))


@dataclass(frozen=True)
class Folder:
    layout: Layout
    pieces: list[Piece]
    n_rows: int


def open_folder(source: str, options: ReadOptions) -> Folder | None:
    """Read the files' footers only. Give None if ``source`` is no folder."""
    if source == "-" or not Path(source).is_dir():
        return None
    paths = [path.absolute() for path in parquet.parts_of(Path(source))]
    described = parquet.describe(parquet.all_rows(paths, is_folder=True), source)
    nulls = ", ".join(f"NULL::{kind} AS {_identifier(name)}" for name, kind in described)
    names = [name.strip() for name, _ in described]
    layout = Layout(source, names, f"SELECT {nulls} WHERE false", options)
    pieces, n_rows = [], 0
    for path, size in zip(paths, parquet.row_counts(paths, source), strict=True):
        if size:
            runs = even_slices(size, -(-size * len(names) // _CELLS_PER_PIECE))
            pieces += [Piece(path, rows, n_rows) for rows in runs]
            n_rows += size
    if not pieces:
        raise ValueError(f"{source} has no data rows. Check that it was saved whole.")
    return Folder(layout, pieces, n_rows)


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
