"""`ensembla fit` on a million generated rows: its time and its peak memory."""

import json
import os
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
# The target, the column that would give it away, and further options.
_RUNS = {
    "classes": ("label", "amount", ""),
    "report": ("label", "amount", "--report report.html"),
    "numbers": ("amount", "label", ""),
    "limited": ("label", "amount", "--time-limit 20"),
}


def run(options: Any) -> None:
    print_header(
        "A million rows of 25 numbers and 3 categories (target: minutes, within 4 GB)",
        *("target", "options", "seconds", "peak GB", "model MB"),
        *("score", "best member", "baseline"),
    )
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.parquet"), Path(folder, "model")
        _make_table().to_parquet(table)
        for name, (target, other, extras) in _RUNS.items():
            if options.tables and name not in options.tables:
                continue
            command = ["fit", table, "--target", target, "--drop", other, "-o", model, "--json"]
            seconds, peak, result = _run_command([*command, *extras.split()], folder)
            scores = (f"{result['leaderboard'][at]['score']:.4f}" for at in (0, 1, -1))
            size = model.stat().st_size / 1e6
            print_row(target, extras, seconds, peak, size, *scores)


def _run_command(arguments: list[Any], folder: str) -> tuple[float, float, dict[str, Any]]:
    """Return its seconds, its peak memory in GB and what it printed."""
    start = perf_counter()
    command = [sys.executable, "-m", "ensembla", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, json.loads(printed)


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
