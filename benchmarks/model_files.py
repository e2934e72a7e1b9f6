"""Our file of a 100-tree forest, against the pickle of scikit-learn's forest."""

import os
import pickle
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import ensembla
from benchmarks import forest_peers
from benchmarks.measure import best_time, geometric_mean, print_header, print_row
from benchmarks.tables import load_tables


def _dump(model: Any, path: Path, durable: bool) -> None:
    with path.with_suffix(".new").open("wb") as stream:
        pickle.dump(model, stream, pickle.HIGHEST_PROTOCOL)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())
    path.unlink(missing_ok=True)
    path.with_suffix(".new").rename(path)


def _unpickle(path: Path) -> Any:
    with path.open("rb") as stream:
        return pickle.load(stream)


def run(options: Any) -> None:
    print_header(
        "Model files; ratios are pickle / ours",
        *("table", "MB", "save ms", "load ms", "size", "save", "save, both synced", "load"),
    )
    ratios = []
    for table in load_tables(options, generated=False):
        ours, theirs = (
            entrant("RandomForest", table, 0, options.threads).fit()
            for entrant in (forest_peers.ours, forest_peers.scikit_learn)
        )
        with tempfile.TemporaryDirectory() as folder:
            file, pickled = Path(folder, "ours"), Path(folder, "theirs")
            ensembla.save(ours, file)
            ensembla.load(file)
            save, plain, durable, load, unpickle = (
                best_time(work)[0]
                for work in (
                    partial(ensembla.save, ours, file),
                    partial(_dump, theirs, pickled, durable=False),
                    partial(_dump, theirs, pickled, durable=True),
                    partial(ensembla.load, file),
                    partial(_unpickle, pickled),
                )
            )
            size = file.stat().st_size
            ratios.append(
                [pickled.stat().st_size / size, plain / save, durable / save, unpickle / load]
            )
        print_row(table.name, size / 1e6, save * 1e3, load * 1e3, *ratios[-1])
    print_row("geometric mean", "", "", "", *map(geometric_mean, zip(*ratios, strict=True)))
