"""``ensembla export``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ensembla.cli import display
from ensembla.cli.options import ModelPath, Trust, reads_a_table, refuse_overwriting
from ensembla.files.tables.options import ReadOptions

if TYPE_CHECKING:
    from ensembla.cli.saved import Saved

_ROWS_CHECKED = 1_000


@reads_a_table
def export(
    model: ModelPath,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.onnx", help="The file to write.")
    ],
    reading: ReadOptions,
    check: Annotated[
        str | None,
        Option(metavar="DATA", help="Compare the graph with the model on this table's first rows."),
    ] = None,
    trust: Trust = None,
) -> None:
    """Write a model as an ONNX graph, which runs without Python."""
    from ensembla.cli.saved import load
    from ensembla.files.onnx import to_onnx
    from ensembla.runtime.atomic import atomic_write, check_writable

    if check is None and reading != ReadOptions():
        raise ValueError("The options for reading a table need one. Add --check DATA.")
    refuse_overwriting(output, model, check or model)
    check_writable(output)
    saved = load(model, trust)
    rows = None if check is None else _first_rows(saved, check, reading)
    try:
        graph = to_onnx(saved.model, rows)
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from error
    with atomic_write(output) as stream:
        stream.write(graph.SerializeToString())
    checked = [] if rows is None else [f"It agrees with the model on {len(rows):,} rows."]
    ports = _lines("Inputs:", graph.graph.input) + _lines("Outputs:", graph.graph.output)
    display.note([*ports, *checked, f"Wrote {output}."])


def _first_rows(saved: "Saved", data: str, reading: ReadOptions) -> Any:
    from ensembla.files.tables.matching import open_matched

    with open_matched(data, saved.schema, saved.training.recipe, reading) as table:
        for batch in table.batches(_ROWS_CHECKED):
            if len(rows := table.features(batch)):
                return rows[:_ROWS_CHECKED]
    raise ValueError(f"--check: {data} has no rows.")


def _lines(title: str, ports: Any) -> list[str]:
    from onnx import TensorProto

    from ensembla.files.tables.names import listing

    by_type: dict[str, list[str]] = {}
    for port in ports:
        kind = TensorProto.DataType.Name(port.type.tensor_type.elem_type).lower()
        by_type.setdefault(kind, []).append(port.name)
    return [f"{title} " + "; ".join(f"{kind} {listing(names)}" for kind, names in by_type.items())]
