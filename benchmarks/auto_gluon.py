"""Fit AutoGluon in an interpreter of its own, since it pins other versions of our dependencies.

Usage: python auto_gluon.py FOLDER PROBLEM THREADS. The folder holds train.parquet and test.parquet,
and receives result.npz.
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

TIME_LIMIT = 60


def main(folder: Path, problem: str, n_threads: int) -> None:
    from autogluon.tabular import TabularPredictor, __version__

    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    metric = "root_mean_squared_error" if problem == "regression" else "log_loss"
    predictor = TabularPredictor("target", problem, metric, str(folder / "models"), verbosity=0)
    start = perf_counter()
    predictor.fit(
        train,
        time_limit=TIME_LIMIT,
        num_bag_folds=5,
        excluded_model_types=["NN_TORCH", "FASTAI"],
        num_cpus=n_threads,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    seconds = perf_counter() - start
    if problem == "regression":
        outputs = predictor.predict(test)
    else:
        outputs = predictor.predict_proba(test).sort_index(axis=1)
    np.savez(
        folder / "result.npz",
        outputs=outputs.to_numpy(),
        seconds=seconds,
        members=predictor.model_names(),
        version=__version__,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
