"""Two worker processes on 127.0.0.1 against one machine: speed, memory, accuracy and traffic.

`--tables` picks among speed, forest-memory, boosting-memory, traffic, sorted and real.
"""

import logging
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from sklearn.base import clone

import ensembla
from benchmarks.measure import print_header, print_row, with_peak_memory
from benchmarks.tables import load_tables
from ensembla.distributed import use
from ensembla.runtime.backend import using

_SMALL_WORKER = 1_000_000_000
_PARTITION_ROWS = 100_000
_REAL_TABLES = "adult", "covertype", "credit_default", "fertility", "magic", "shuttle"


def run(options: Any) -> None:
    parts = {
        "speed": _speed,
        "forest-memory": partial(_memory, ensembla.RandomForestClassifier()),
        "boosting-memory": partial(_memory, ensembla.GradientBoostingClassifier(n_estimators=3)),
        "traffic": _traffic,
        "sorted": _sorted,
        "real": partial(_real, options),
    }
    for name, part in parts.items():
        if not options.tables or name in options.tables:
            part()


@contextmanager
def _cluster(memory_limit: int = 8 * _SMALL_WORKER) -> Iterator[Client]:
    """Start two one-thread workers, and have them load the libraries and the compiled code."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={
                "dashboard_address": "127.0.0.1:0"
            },  # Else its health page takes 8787.
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
        use(client),
    ):
        ensembla.RandomForestClassifier(4).fit(*_rows(0, 70_000, 8))
        yield client


def _rows(seed: int, n_rows: int, n_columns: int, label: int | None = None) -> tuple[Any, Any]:
    """Three classes that overlap, told apart by sums and products of the first eight columns."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((n_rows, n_columns))
    y = random.integers(3, size=n_rows) if label is None else np.full(n_rows, label)
    X[:, :4] += 0.7 * np.array([[1, 0, 0, 1], [0, 1, 0, -1], [0, 0, 1, 0]])[y]
    X[:, 4:6] += 1.2 * (y[:, None] - 1) * np.sign(X[:, 6:8])
    return X, y


def _sorted_table(n_rows: int, n_columns: int) -> tuple[da.Array, da.Array]:
    """Return a table that is made afresh whenever it is read. Each partition holds one class."""
    n_parts, shape = n_rows // _PARTITION_ROWS, (_PARTITION_ROWS, n_columns)
    parts = [dask.delayed(_rows)(1 + at, *shape, 3 * at // n_parts) for at in range(n_parts)]
    X = da.concatenate([da.from_delayed(part[0], shape, float) for part in parts])
    return X, da.concatenate([da.from_delayed(part[1], shape[:1], int) for part in parts])


def _seconds(work: Callable[[], Any]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def _speed() -> None:
    print_header(
        "A forest on two one-thread workers, against two threads (target: 80%, from 30 s on)",
        *("rows × columns", "trees", "model MB", "local s", "cluster s", "speed", "same trees"),
    )
    X, y = _rows(0, 500_000, 28)
    local = ensembla.RandomForestClassifier(2, n_jobs=2, random_state=0).fit(X[:70_000], y[:70_000])
    local.set_params(n_estimators=367)
    here, spread = _seconds(lambda: local.fit(X, y)), clone(local)
    with _cluster():
        there = _seconds(lambda: spread.fit(X, y))
    same = spread.trees_.nodes.tobytes() == local.trees_.nodes.tobytes()
    sizes = f"{len(X):,} × {X.shape[1]}", len(local), _megabytes(local)
    print_row(*sizes, here, there, f"{here / there:.0%}", same)


def _megabytes(model: Any) -> float:
    arrays = (each for each in vars(model.trees_).values() if isinstance(each, np.ndarray))
    return sum(array.nbytes for array in arrays) / 1e6


def _memory(model: Any) -> None:
    print_header(
        "Two workers with 1 GB each (target: a table of 4 GB, no worker killed)",
        *("model", "table MB", "model MB", "client grows by MB", "worker peak MB"),
        *("workers killed", "s", "test accuracy"),
    )
    test = _rows(0, 50_000, 50)
    with _cluster(_SMALL_WORKER) as client:
        X, y = _rows(0, 1000, 50)
        clone(model).set_params(n_estimators=2).fit(da.from_array(X, 500), y)
        for n_rows in (1_200_000, 10_200_000):
            X, y = _sorted_table(n_rows, 50)
            fitted, before = clone(model).set_params(random_state=0), set(client.nthreads())
            growth, seconds = with_peak_memory(partial(_seconds, partial(fitted.fit, X, y)))
            killed = len(before - set(client.nthreads()))
            peak = max(client.run(_peak_megabytes).values())
            sizes = X.nbytes / 1e6, _megabytes(fitted), growth, peak
            print_row(type(model).__name__, *sizes, killed, seconds, fitted.score(*test))


def _peak_megabytes() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e6


def _sorted() -> None:
    print_header(
        "A table sorted by class, on workers with 1 GB each (target: within one point)",
        *("model", "rows", "rows per tree", "local %", "cluster %"),
    )
    (X, y), test = _sorted_table(600_000, 28), _rows(0, 200_000, 28)
    whole = dask.compute(X, y, scheduler="synchronous")
    with _cluster(_SMALL_WORKER):
        for model in (
            ensembla.RandomForestClassifier(random_state=0),
            ensembla.GradientBoostingClassifier(n_estimators=10, random_state=0),
            ensembla.AdaBoostClassifier(n_estimators=50),
        ):
            with using(None):
                local = clone(model).fit(*whole).score(*test)
            model.fit(X, y)
            per_tree = float(len(X))
            if hasattr(model, "seeds_"):
                per_tree = model.trees_.leaves["weight"].sum(dtype=float) / len(model)
            scores = (f"{100 * score:.2f}" for score in (local, model.score(*test)))
            print_row(type(model).__name__, f"{len(X):,}", per_tree, *scores)


def _real(options: Any) -> None:
    print_header(
        "A forest on real tables, each tree held to a quarter of the rows (accuracy in %)",
        *("table", "rows", "local", "cluster, sorted by class", "cluster, shuffled"),
    )
    forest = ensembla.RandomForestClassifier(random_state=0)
    tables = load_tables(Namespace(**vars(options) | {"tables": _REAL_TABLES}))
    with _cluster() as client:
        for train, test in (table.split() for table in tables):
            with using(None):
                scores = [forest.fit(train.X, train.y).score(test.X, test.y)]
            for rows in (train.take(np.argsort(train.y, kind="stable")), train):
                X, y = (dd.from_pandas(each, 8) for each in (rows.X, pd.Series(rows.y)))
                with use(client, sample_rows=-(-len(rows.y) // 4)):
                    scores.append(forest.fit(X, y).score(test.X, test.y))
            print_row(train.name, f"{len(train.y):,}", *(f"{100 * each:.2f}" for each in scores))


def _traffic() -> None:
    print_header(
        "Bytes over the loopback interface, for 600,000 rows × 28 columns (134 MB)",
        *("model", "table", "once MB", "each tree or round kB", "each tree or round ms"),
    )
    X, y = _sorted_table(600_000, 28)
    with _cluster() as client:
        held = client.persist([X, y > 0])
        whole = client.compute(held, sync=True)
        for model, table, counts in (
            (ensembla.RandomForestClassifier(), whole, (2, 10)),
            (ensembla.GradientBoostingClassifier(), held, (1, 2, 12)),
            (ensembla.AdaBoostClassifier(), held, (1, 10, 110)),
        ):
            *_, few, many = (_cost(model.set_params(n_estimators=n), table) for n in counts)
            each = (many - few) / (counts[-1] - counts[-2])
            kind, once = "in memory" if table is whole else "Dask", few[0] - counts[-2] * each[0]
            print_row(type(model).__name__, kind, once / 1e6, each[0] / 1e3, each[1] * 1e3)


def _cost(model: Any, table: Any) -> np.ndarray:
    """Return the bytes and seconds of a fit. Every hop counts, as through the scheduler."""
    before = _loopback_bytes()
    seconds = _seconds(lambda: model.fit(*table))
    return np.array([_loopback_bytes() - before, seconds])


def _loopback_bytes() -> int:
    interfaces = psutil.net_io_counters(pernic=True)
    return next(each.bytes_sent for name, each in interfaces.items() if name.startswith("lo"))
