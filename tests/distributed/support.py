import logging
import os
import signal
import time
from contextlib import contextmanager
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster


@contextmanager
def start_cluster(**options):
    settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "4GB", **options}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={
                "dashboard_address": "127.0.0.1:0"
            },  # Else its health page takes 8787.
            silence_logs=logging.CRITICAL,
            **settings,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def make_table(n_rows=3000, seed=0):
    """Numbers with gaps, text and dates; three classes, and a quantity."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    X["town"] = random.choice(["Ayr", "Bath", "Cork", "Derby", "Ely"], n_rows)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=n_rows), "D")
    quantity = X.a + X.b * (X.town > "Bz") + random.normal(0, 0.3, n_rows)
    X.loc[random.random(n_rows) < 0.05, "c"] = np.nan
    labels = pd.Series(np.array(["high", "low", "mid"])[np.digitize(quantity, [-0.6, 0.6])])
    return X, labels, quantity


def split_at(data, *cuts):
    """Partition a frame or series at the given rows; equal cuts make an empty partition."""
    bounds = [0, *cuts, len(data)]
    parts = [dask.delayed(data.iloc[a:b]) for a, b in pairwise(bounds)]
    return dd.from_delayed(parts, meta=data.iloc[:0], verify_meta=False)


def assert_same_trees(one, other):
    for name in ("nodes", "starts", "values", "level_ranks"):
        assert getattr(one.trees_, name).tobytes() == getattr(other.trees_, name).tobytes(), name


def wait_until(is_true):
    """Dask frees things a moment after it is told to."""
    for _ in range(300):
        if is_true():
            return
        time.sleep(0.1)
    raise AssertionError("It never came true.")


def count_tasks(client):
    """How many tasks each worker has run."""
    counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    return np.array([counts[address] for address in sorted(counts)])


def kill_worker_at(client, module, function, call, flag):
    """Kill the first worker that enters a function for the `call`-th time."""

    def install():
        from importlib import import_module

        owner = import_module(module)
        *path, name = function.split(".")
        for step in path:
            owner = getattr(owner, step)
        original, calls = getattr(owner, name), iter(range(1, 10**9))

        def deadly(*arguments, **keywords):
            if next(calls) >= call:
                try:
                    flag.touch(exist_ok=False)
                except FileExistsError:
                    setattr(owner, name, original)
                else:
                    os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments, **keywords)

        setattr(owner, name, deadly)

    client.run(install)
