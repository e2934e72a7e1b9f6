"""``ensembla explain``."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ensembla.cli import display
from ensembla.cli.options import AsJson, Data, ModelPath, Trust, reads_a_table
from ensembla.files.tables.options import ReadOptions
from ensembla.runtime.text import counted

if TYPE_CHECKING:
    import pyarrow as pa

    from ensembla.files.tables.matching import MatchedTable


@reads_a_table
def explain(
    model: ModelPath,
    data: Data,
    reading: ReadOptions,
    row: Annotated[int, Option(metavar="N", min=1, help="The data row, counted from 1.")] = 1,
    member: Annotated[
        str | None,
        Option(metavar="NAME", help="Look inside this member, or follow the tree of this number."),
    ] = None,
    every_member: Annotated[bool, Option("--all", help="List every member.")] = False,
    trust: Trust = None,
    as_json: AsJson = False,
) -> None:
    """Show how a model arrives at its prediction for one row."""
    from ensembla.cli.saved import load
    from ensembla.diagnostics.explanation import account
    from ensembla.files.tables.matching import open_matched

    saved = load(model, trust)
    saved.require_one_output()
    with open_matched(data, saved.schema, saved.training.recipe, reading) as table:
        explanation = account.explain(saved.model, _features(table, row))
        display.note(table.notes())
    is_number = member is not None and member.isdecimal() and member not in explanation.members
    chosen = int(str(member)) if is_number else member
    if as_json:
        display.say_json({"row": row, **explanation.to_dict(member=chosen)})
    else:
        text = explanation.text(every_member=every_member, member=chosen)
        display.say(f"Row {row:,}. {text}".split("\n"))


def _features(table: "MatchedTable", row: int) -> "pa.Table":
    last = 0
    for batch in table.batches():
        if (is_wanted := batch.rows == row).any():
            return table.features(batch.filter(is_wanted))
        last = int(batch.rows.max(initial=last))
    reason = (
        "is left out by --skip-row" if row < last else f"is past the table's {counted(last, 'row')}"
    )
    raise ValueError(f"--row {row} {reason}. Rows count from 1, without the header.")
