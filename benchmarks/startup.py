"""A new process that imports a forest, fits a small table and predicts."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

from benchmarks.measure import best_time, print_header, print_row

_PROGRAM = """
import numpy as np
from {library} import RandomForestClassifier
X = np.random.default_rng(0).random((300, 8))
RandomForestClassifier(n_jobs={n_threads}).fit(X, X[:, 0] > X[:, 1]).predict(X)
"""


def run(options: Any) -> None:
    with tempfile.TemporaryDirectory() as cache:

        def start(library: str) -> None:
            program = _PROGRAM.format(library=library, n_threads=options.threads)
            environment = {**os.environ, "ENSEMBLA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", program], env=environment, check=True)

        first = best_time(partial(start, "ensembla"), 1e-9)[0]
        ours, theirs = (
            best_time(partial(start, name), 4)[0] for name in ("ensembla", "sklearn.ensemble")
        )
    print_header("Start-up, in seconds", "first run", "later runs", "scikit-learn", "ours / theirs")
    print_row(first, ours, theirs, ours / theirs)
