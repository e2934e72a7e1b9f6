"""Read the user's own table, in whatever order and number type it has."""

from typing import NamedTuple

from ensembla.kernels.arrays import Array, at, float64
from ensembla.kernels.hints import rolled
from ensembla.kernels.keys import first_at_least
from ensembla.runtime.compile import by_first_argument, kernel


class DenseCells(NamedTuple):
    """A flat table in either order."""

    values: Array
    row_step: int
    column_step: int


class SparseCells(NamedTuple):
    """Compressed columns, with their rows in order."""

    starts: Array
    rows: Array
    values: Array


def _dense_cell(cells: DenseCells, row: int, column: int) -> float:
    return float64(cells.values[at(row * cells.row_step + column * cells.column_step)])


def _sparse_cell(cells: SparseCells, row: int, column: int) -> float:
    first = cells.starts[at(column)]
    listed = cells.rows[first : cells.starts[at(column + 1)]]
    entry = first_at_least(listed, row)
    return cells.values[at(first) + entry] if len(listed) and listed[entry] == row else 0.0


read_cell = by_first_argument({DenseCells: _dense_cell, SparseCells: _sparse_cell})


@kernel
def read_columns(cells: DenseCells, rows: Array, first_column: int, block: Array) -> None:
    """Fill `block`, of shape (columns, rows), from `first_column` on."""
    for column in range(len(block)):
        for i in range(len(rows)):
            rolled()
            block[column, i] = read_cell(cells, rows[i], first_column + column)
