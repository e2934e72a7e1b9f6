"""Fitting and predicting on a Dask cluster. No other package imports Dask."""

try:
    from ensembla.distributed.cluster import use
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'Working on a cluster needs Dask ({error}). Install the extra: pip install ".[dask]"'
    ) from error

__all__ = ["use"]
