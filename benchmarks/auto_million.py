"""`ensembla fit`, with no options, on a million generated rows: its time and its peak memory."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measure import print_header, print_row

_ROWS = 1_000_000


def run(options: Any) -> None:
    print_header(
        "A million rows of 25 numbers and 3 categories (target: minutes, within 4 GB)",
        *("target", "seconds", "peak GB so far", "model MB", "score", "best member", "baseline"),
    )
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.parquet"), Path(folder, "model")
        _make_table().to_parquet(table)
        for target, other in (("label", "amount"), ("amount", "label")):
            command = ["fit", table, "--target", target, "--drop", other, "-o", model, "--json"]
            start = perf_counter()
            printed = subprocess.check_output([sys.executable, "-m", "ensembla", *command])
            seconds = perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
            lines = json.loads(printed)["leaderboard"]
            scores = (f"{lines[at]['score']:.4f}" for at in (0, 1, -1))
            print_row(target, seconds, peak, model.stat().st_size / 1e6, *scores)


def _make_table() -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(25, _ROWS))
    table = pd.DataFrame({f"x{position}": column for position, column in enumerate(x)})
    signal = np.sin(2 * x[0]) * x[1] + np.abs(x[2] - x[3]) + x[4:10].sum(axis=0) / 3 - 1
    for n_levels in (5, 50, 2000):
        codes = random.integers(n_levels, size=_ROWS)
        table[f"of_{n_levels}"] = pd.Categorical.from_codes(
            codes, [f"v{c}" for c in range(n_levels)]
        )
        signal += random.normal(0, 0.5, n_levels)[codes]
    amount = signal + random.logistic(size=_ROWS) / 2
    return table.assign(label=np.where(amount > 0, "yes", "no"), amount=amount)
