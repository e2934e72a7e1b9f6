"""Putting small tables through a method from fit to file, so that all of its kernels compile."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ensembla.cli.methods import build
from ensembla.diagnostics.explanation.account import explain
from ensembla.diagnostics.importance import permutation_importance
from ensembla.diagnostics.scoring import Rows, fit_and_score
from ensembla.files import models

_ROWS, _WIDE, _MANY_LEVELS = 400, 32, 300
# Settings that have kernels of their own.
_RARER: dict[str, dict[str, Any]] = {
    "tree": {"ccp_alpha": 1e-9},
    "gradient-boosting": {"loss": "absolute_error"},
}


def rehearse(method: str) -> None:
    with tempfile.TemporaryDirectory(prefix="ensembla-") as folder:
        path = Path(folder, "model")
        for task, rows in _tables():
            model = build(method, task, 0, {})
            fit_and_score(model, rows)
            models.save(model, path)
            loaded = models.load(path)
            loaded.predict(rows.X)
            loaded.predict(rows.take(np.arange(1)).X)
            explain(loaded, rows.take(np.arange(1)).X).text()
    wide = np.random.default_rng(0).random((_ROWS, _WIDE))
    model = build(method, "regression", 0, _RARER.get(method, {})).fit(wide, wide[:, 0])
    permutation_importance(model, wide[:9], wide[:9, 0], rows="new")
    if hasattr(model, "staged_predict"):  # as a report does
        next(model.staged_predict(wide))


def _tables() -> Iterator[tuple[str, Rows]]:
    """Each kind of target, on each kind of table that has kernels of its own."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(_ROWS, 3))
    mixed = pa.table(
        {
            "number": np.where(numbers[:, 1] > 1, np.nan, numbers[:, 0]),
            "count": random.integers(9, size=_ROWS),
            "level": random.choice(list("abcdef"), _ROWS),
        }
    )
    signal = numbers[:, 0] + numbers[:, 2] / 2
    targets = [
        ("regression", signal),
        ("classification", np.digitize(signal, [0])),
        ("classification", np.digitize(signal, np.linspace(-1, 1, 9))),
    ]
    for task, y in targets:
        yield task, Rows(mixed, y)
        yield task, Rows(numbers.astype(np.float32), y, weights=random.uniform(1, 2, _ROWS))
    yield "regression", Rows(random.integers(9, size=(_ROWS, 3)), signal)
    # Past 255 levels, boosting's bins are of a wider type.
    codes = np.arange(_MANY_LEVELS * 20) % _MANY_LEVELS
    yield "classification", Rows(pa.table({"level": codes.astype(str)}), codes % 2)
