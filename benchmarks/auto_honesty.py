"""Whether the automatic ensemble's own score holds on real tables that are made to mislead it."""

from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.auto import TUNED_ON, make_ours, measure, own_estimate
from benchmarks.measure import print_header, print_row
from benchmarks.tables import Table, load_tables

# Flattery is greatest where rows are few.
_MOST_ROWS = 600


def run(options: Any) -> None:
    print_header(
        f"Automatic ensemble on {_MOST_ROWS} rows at most: its own score, and the true one",
        *("table", "shuffled target: loss / baseline's", "every row twice: own", "held out"),
        *("tuned F1: own", "held out"),
    )
    for table in load_tables(options, generated=False):
        if table.name in TUNED_ON and not options.tables:
            continue
        train, test = table.split()
        train = train.take(np.arange(min(_MOST_ROWS, len(train.y))))
        checks = (check(train, test, options.threads) for check in (_doubled, _tuned))
        print_row(table.name, _shuffled(train, options.threads), *sum(checks, ()))


def _shuffled(train: Table, n_threads: int) -> str:
    model = make_ours(train, n_threads).fit(train.X, np.random.default_rng(0).permutation(train.y))
    return f"{model.leaderboard_[0]['score'] / model.leaderboard_[-1]['score']:.3f}"


def _doubled(train: Table, test: Table, n_threads: int) -> tuple[str, str]:
    model, twice = make_ours(train, n_threads), train.take(np.tile(np.arange(len(train.y)), 2))
    loss = measure(model, twice, test).loss
    return own_estimate(model), f"{loss:.4g}"


def _tuned(train: Table, test: Table, n_threads: int) -> tuple[str, str]:
    if not train.is_classification or train.y.max() > 1:
        return "–", "–"
    model = make_ours(train, n_threads, metric="f1").fit(train.X, train.y)
    return own_estimate(model), f"{f1_score(test.y, model.predict(test.X)):.4g}"
