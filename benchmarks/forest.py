"""Forests against scikit-learn, scikit-learn-intelex, YDF and ONNX Runtime."""

import multiprocessing
import pickle
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ensembla
from benchmarks import forest_peers, onnx_peer
from benchmarks.measure import (
    best_in_turns,
    geometric_mean,
    print_header,
    print_row,
    with_peak_memory,
)
from benchmarks.tables import Table, load_tables, make_table

_RATIOS = ["fit", "batch predict", "one row", "memory", "file size"]
# A small table's score is averaged over splits, until this many rows have been tested.
_TESTED_ROWS, _MOST_SPLITS = 5_000, 8


def run(options: Any, family: str = "RandomForest") -> None:
    entrants = {"ours": forest_peers.ours, **forest_peers.peers(family)}
    warm_up = make_table("", np.random.default_rng(0).random((200, 3)), np.arange(200) % 2)
    for make in entrants.values():
        entrant = make(family, warm_up, 0, options.threads)
        entrant.predict(entrant.fit())
    columns = "table", "shape", "our fit, s", *_RATIOS, "score", "against scikit-learn"
    print_header(f"{family}: times better than the best peer", *columns)
    rows = []
    for table in load_tables(options):
        rows.append(_compare(family, table, entrants, options.threads))
    print_row("**geometric mean**", "", "", *map(geometric_mean, zip(*rows, strict=True)), "", "")
    print_row("**least**", "", "", *np.fmin.reduce(rows), "", "")


def _compare(family: str, table: Table, entrants: dict[str, Any], n_threads: int) -> list[float]:
    made = {name: make(family, table, 0, n_threads) for name, make in entrants.items()}
    fit, models = best_in_turns({name: entrant.fit for name, entrant in made.items()}, 0.15)
    one_row, served = _against_onnx(family, table, n_threads)
    calls = {name: partial(made[name].predict, model) for name, model in models.items()}
    batch, predicted = best_in_turns(calls | served, 0.1)
    size = {
        "ours": _file_size(models["ours"]),
        "scikit-learn": len(pickle.dumps(models["scikit-learn"])),
    }
    memory, scores = {}, {}
    for name in size:
        make = entrants[name]
        memory[name] = _in_fresh_process(_peak_of_fit, make, family, table, n_threads)
        first = table.split()[1].score(predicted[name])
        scores[name] = [first, *_more_scores(make, family, table, n_threads)]
    ratios = [
        _lead(fit),
        _lead(batch),
        one_row,
        # Under a megabyte, the allocator's habits hide the difference.
        max(memory["scikit-learn"], 1.0) / max(memory["ours"], 1.0),
        _lead(size),
    ]
    gaps = np.subtract(scores["ours"], scores["scikit-learn"])
    error = f" ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.3f}" if len(gaps) > 1 else ""
    shape = "{:,} × {:,}".format(*table.X.shape)
    verdict = f"{np.mean(scores['ours']):.3f}", f"{gaps.mean():+.3f}{error}"
    print_row(table.name, shape, fit["ours"], *ratios, *verdict)
    return ratios


def _in_fresh_process(function: Any, *arguments: Any) -> Any:
    """In a process that has done other work, a fit can hide in pages that it left behind."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(function, *arguments).result()


def _peak_of_fit(make: Any, family: str, table: Table, n_threads: int) -> float:
    make(family, table.take(np.arange(20)), 0, n_threads).fit()  # Loads the library's code.
    return with_peak_memory(make(family, table, 0, n_threads).fit)[0]


def _lead(costs: dict[str, float]) -> float:
    return min(cost for name, cost in costs.items() if name != "ours") / costs["ours"]


def _file_size(model: Any) -> int:
    with tempfile.TemporaryDirectory() as folder:
        ensembla.save(model, Path(folder, "model"))
        return Path(folder, "model").stat().st_size


def _more_scores(make: Any, family: str, table: Table, n_threads: int) -> list[float]:
    scores = []
    for seed in range(1, min(_MOST_SPLITS, 4 * _TESTED_ROWS // len(table.y))):
        entrant = make(family, table, seed, n_threads)
        scores.append(table.split(seed)[1].score(entrant.predict(entrant.fit())))
    return scores


def _against_onnx(family: str, table: Table, n_threads: int) -> tuple[float, dict[str, Any]]:
    """Return our lead on one NumPy row at a time, and ONNX Runtime's call for the batch."""
    numeric = forest_peers.without_gaps(table)
    model = forest_peers.ours(family, numeric, 0, n_threads).fit()
    sessions = onnx_peer.sessions(model, [1, n_threads])
    if not sessions:
        return np.nan, {}
    X = numeric.batch().natural_input()
    rows = [X[i : i + 1] for i in range(min(200, len(X)))]
    calls = {"ours": lambda: [model.predict(row) for row in rows]}
    for number, session in enumerate(sessions):
        calls[str(number)] = lambda s=session: [s.run(["y"], {"X": row}) for row in rows]
    batch = partial(sessions[-1].run, ["y"], {"X": X})
    (served,) = batch()
    # Its thresholds are float32, so rows may differ a little; more would mean a wrong graph.
    expected = getattr(model, "predict_proba", model.predict)(X)
    assert np.isclose(served.ravel(), expected.ravel(), rtol=0.03, atol=0.03).mean() > 0.9
    return _lead(best_in_turns(calls, 0.03)[0]), {"ONNX Runtime": batch}
