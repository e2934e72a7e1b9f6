"""A 100-tree forest as a model file and in ONNX, against scikit-learn's in a pickle and skl2onnx.

Set PARTS to files or export to run only that.
"""

import os
import pickle
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime

import ensembla
from benchmarks import forest_peers
from benchmarks.measure import best_time, geometric_mean, print_header, print_row
from benchmarks.tables import load_tables
from ensembla.files.onnx.converted import import_skl2onnx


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
    parts = {"files": _files, "export": _export}
    for name in os.environ.get("PARTS", ",".join(parts)).split(","):
        parts[name](options)


def _files(options: Any) -> None:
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


def _export(options: Any) -> None:
    """On numbers alone and without gaps, which is all that skl2onnx gets right."""
    columns = "table", "MB", "export s", "start s", "batch ms", "one row µs"
    print_header(
        "ONNX; ratios are skl2onnx / ours", *columns, "size", "export", "start", "batch", "one row"
    )
    ratios = []
    for table in map(forest_peers.without_gaps, load_tables(options, generated=False)):
        ours, theirs = (
            entrant("RandomForest", table, 0, options.threads).fit()
            for entrant in (forest_peers.ours, forest_peers.scikit_learn)
        )
        X = table.batch().natural_input()
        plain = {"zipmap": False} if table.is_classification else None
        convert = partial(import_skl2onnx().to_onnx, theirs, X[:1], options=plain)
        own = _served(partial(ensembla.to_onnx, ours), X.astype(float), options.threads)
        peer = _served(convert, X, options.threads)
        ratios.append([b / a for a, b in zip(own, peer, strict=True)])
        print_row(table.name, *own, *ratios[-1])
    print_row("geometric mean", *[""] * 5, *map(geometric_mean, zip(*ratios, strict=True)))


def _served(export: Any, X: Any, n_threads: int) -> list[float]:
    export_time, graph = best_time(lambda: export().SerializeToString())
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = n_threads
    start_time, session = best_time(partial(onnxruntime.InferenceSession, graph, settings))
    batch, one = (best_time(partial(session.run, None, {"X": rows}))[0] for rows in (X, X[:1]))
    return [len(graph) / 1e6, export_time, start_time, batch * 1e3, one * 1e6]
