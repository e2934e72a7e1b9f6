"""Lay an encoded table out as kernels read it."""

import numpy as np

from ensembla.inputs.schema import Matrix
from ensembla.kernels.cells import DenseCells, SparseCells
from ensembla.runtime.compile import read_only


def dense_cells(matrix: np.ndarray) -> DenseCells:
    """Return a flat view of contiguous floats or int64, and a copy of anything else."""
    if matrix.dtype != np.int64:
        # Each further type would be compiled for.
        matrix = matrix.astype(np.result_type(matrix, np.float32), copy=False)
    if matrix.strides[0] < matrix.strides[1]:
        return DenseCells(read_only(matrix.T).ravel(), 1, len(matrix))
    return DenseCells(read_only(matrix).ravel(), matrix.shape[1], 1)


def sparse_cells(matrix: Matrix) -> SparseCells:
    """Return a copy of a sparse table, by column."""
    columns = matrix.tocsc(copy=True)
    columns.sum_duplicates()
    starts, rows = columns.indptr.astype(np.int64), columns.indices.astype(np.uint32)
    return SparseCells(starts, rows, columns.data.astype(np.float64))
