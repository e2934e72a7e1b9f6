"""``ensembla predict``."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from ensembla.cli import display, intervals
from ensembla.cli.cluster import Scheduler, connect
from ensembla.cli.options import (
    Data,
    ModelPath,
    Trust,
    columns_option,
    reads_a_table,
    refuse_overwriting,
)
from ensembla.files.tables.options import ReadOptions

if TYPE_CHECKING:
    import pyarrow as pa

    from ensembla.cli.saved import Saved
    from ensembla.files.tables.matching import MatchedTable


@reads_a_table
def predict(
    model: ModelPath,
    data: Data,
    reading: ReadOptions,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    interval: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Add an interval, or a set of classes, that holds the truth this often: 0.9.",
        ),
    ] = None,
    keep: Annotated[list[str] | None, columns_option("Copy this column to the output.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="A .csv, .tsv or .parquet file to write."),
    ] = None,
    trust: Trust = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a prediction for each row, in order; by default as CSV to standard output."""
    from ensembla.cli.saved import load
    from ensembla.files.tables.matching import open_matched
    from ensembla.files.tables.writing import check_destination, write_table

    if interval is not None and not 0 < interval < 1:
        raise BadParameter("give a share between 0 and 1, such as 0.9", param_hint="--interval")
    output = None if output == Path("-") else output
    refuse_overwriting(output, data, model)
    check_destination(output)
    saved = load(model, trust)
    saved.require_one_output()
    added = _added_names(saved, proba) + intervals.names(saved, interval)
    with (
        connect(scheduler) as cluster,
        open_matched(data, saved.schema, saved.training.recipe, reading) as table,
    ):
        kept = {table.names[at]: at for at in (table.find(name, "--keep") for name in keep or ())}
        if clash := kept.keys() & added:
            raise ValueError(f"--keep: the output has its own column {min(clash)!r}. Rename it.")
        read = partial(_batches, 1 if saved.classes is None else len(saved.classes), kept)
        answer = partial(_answer, saved, [*kept, *added], proba, interval)
        if cluster is None:
            write_table(map(answer, read(table)), output)
        else:
            from ensembla.cli.cluster_predict import predictions

            write_table(predictions(cluster, data, table, saved, read, answer), output)
        display.note(table.notes())


def _added_names(saved: "Saved", proba: bool) -> list[str]:
    if not proba:
        return ["prediction"]
    if not hasattr(saved.model, "predict_proba"):
        name = type(saved.model).__name__
        raise ValueError(f"This {name} gives no probabilities. Leave out --proba.")
    import pyarrow as pa

    labels = pa.array(saved.classes).cast(pa.string()).to_pylist()  # as `prediction` spells them
    return ["prediction", *(f"probability_{label}" for label in labels)]


def _batches(width: int, kept: dict[str, int], table: "MatchedTable") -> Iterator[Any]:
    """Yield the columns to copy and the features, for rows that each get ``width`` numbers."""
    from ensembla.diagnostics.scores import MOST_PROBABILITIES

    for batch in table.batches(MOST_PROBABILITIES // width):
        yield [batch.columns.column(position) for position in kept.values()], table.features(batch)


def _answer(
    saved: "Saved", names: list[str], proba: bool, interval: float | None, batch: Any
) -> "pa.Table":
    import pyarrow as pa

    copies, X = batch
    outputs = _outputs(saved, X, proba)
    if interval is not None:
        outputs += intervals.columns(saved, X, outputs[0], interval)
    return pa.table([*copies, *outputs], names=names)


def _outputs(saved: "Saved", X: "pa.Table", proba: bool) -> list[Any]:
    import pyarrow as pa

    from ensembla.diagnostics.scores import decisions

    if not proba:
        return [saved.model.predict(X)]
    probabilities = saved.model.predict_proba(X)
    return [pa.array(saved.classes).take(decisions(saved.model, probabilities)), *probabilities.T]
