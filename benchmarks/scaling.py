"""How a forest's fit grows with rows and shrinks with threads, and what its inner loop costs."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ensembla
from benchmarks.measure import best_time, print_header, print_row

_FAMILIES = "RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier"
_N_COLUMNS = 10


def run(options: Any) -> None:
    for part in options.tables or _PARTS:
        if part in _PARTS:
            _PARTS[part](options.threads)


def _table(n_rows: int, family: str) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, _N_COLUMNS), np.float32)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + random.normal(0, 0.5, n_rows)
    return X, y > 0 if family.endswith("Classifier") else y


def _fit(family: str, n_rows: int, n_trees: int, n_threads: int) -> tuple[float, Any]:
    X, y = _table(n_rows, family)
    model = getattr(ensembla, family)(n_trees, n_jobs=n_threads, random_state=0)
    model.fit(X[:100], y[:100])
    return best_time(partial(model.fit, X, y), 0.7)


def _by_threads(n_threads: int) -> None:
    print_header("100 trees, 50,000 rows", "forest", "one thread, s", f"speed-up on {n_threads}")
    for family in _FAMILIES:
        # In turns, since the first fit also pays for the process's first use of its memory.
        turns = [[_fit(family, 50_000, 100, n)[0] for n in (1, n_threads)] for _ in range(3)]
        one, many = map(min, zip(*turns, strict=True))
        print_row(family, one, one / many)


def _by_rows(n_threads: int) -> None:
    few, many = 500_000, 5_000_000
    allowed = many * np.log(many) / (few * np.log(few))
    columns = f"{few:,} rows, s", f"{many:,} rows, s", "growth", "n log n", "growth of rows × depth"
    print_header("4 trees", "forest", *columns)
    for family in _FAMILIES:
        seconds, visits = {few: np.inf, many: np.inf}, {}
        for n_rows in (few, many) * 2:
            once, model = _fit(family, n_rows, 4, n_threads)
            seconds[n_rows], visits[n_rows] = min(seconds[n_rows], once), _visits(model[0])
            del model
        growth = seconds[many] / seconds[few], float(allowed), visits[many] / visits[few]
        print_row(family, *seconds.values(), *growth)


def _visits(tree: Any) -> int:
    """Count the rows times columns that a tree's splits looked at."""
    return int(tree.max_features_ * tree.tree_.n_node_samples[tree.tree_.children_left >= 0].sum())


def _by_cycles(_: int) -> None:
    """Divide all of a fit's time by the rows times columns that its splits looked at."""
    hertz = 1e6 * float(re.search(r"cpu MHz\s*: (.*)", Path("/proc/cpuinfo").read_text())[1])
    print_header(f"Cycles per row, column and level, at {hertz / 1e9:.1f} GHz", "work", "cycles")
    n_rows = 50_000
    for family in _FAMILIES:
        seconds, model = _fit(family, n_rows, 20, 1)
        print_row(family, seconds * hertz / sum(map(_visits, model.estimators_)))
    ranks = np.zeros(n_rows, np.uint16)
    rows = np.flatnonzero(np.random.default_rng(0).random(n_rows) < 0.25)
    seconds = best_time(partial(ranks.take, rows, mode="wrap"), 0.05)[0]
    print_row("only reading a node's ranks, with `numpy.take`", seconds * hertz / len(rows))


_PARTS = {"threads": _by_threads, "rows": _by_rows, "cycles": _by_cycles}
