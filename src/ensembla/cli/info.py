"""``ensembla info``."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from ensembla.cli import display
from ensembla.cli.leaderboard import leaderboard_facts, leaderboard_lines
from ensembla.cli.options import AsJson, ModelPath, Trust
from ensembla.files.tables.names import listing
from ensembla.runtime.text import counted

if TYPE_CHECKING:
    from ensembla.cli.saved import Saved


def info(
    model: ModelPath,
    tree: Annotated[
        int | None, Option(metavar="N", min=0, help="Print this tree instead, counted from 0.")
    ] = None,
    trust: Trust = None,
    as_json: AsJson = False,
) -> None:
    """Describe a model file: its estimator, columns, classes and score."""
    from ensembla.cli.saved import load

    if tree is not None and as_json:
        raise BadParameter("a tree is printed as text; leave out --json", param_hint="--tree")
    saved = load(model, trust)
    if tree is not None:
        from ensembla.diagnostics.explanation.trees import export_text

        display.say(export_text(saved.model, tree, max_depth=None).split("\n"))
        return
    facts = _facts(saved)
    facts["bytes"] = model.stat().st_size
    if as_json:
        display.say_json(facts)
        return
    display.say([*display.aligned(_summary(saved, facts)), "Columns:"])
    columns = [(each["name"], each["kind"], _levels(each["levels"])) for each in facts["columns"]]
    display.say(display.column_lines(columns))
    if facts["leaderboard"]:
        display.say(leaderboard_lines(saved.model))
    if saved.training.score is not None:
        display.say(display.score_lines(saved.training.score))


def _facts(saved: "Saved") -> dict[str, Any]:
    training, classes = saved.training, saved.classes
    columns = saved.schema.columns if getattr(saved.model, "schema_", None) else ()
    return {
        "estimator": type(saved.model).__name__,
        "method": training.method,
        "parameters": saved.model.get_params(deep=False),
        "task": "regression" if classes is None else "classification",
        "target": training.recipe.target,
        "classes": classes.tolist() if hasattr(classes, "tolist") else classes,
        "rows": training.rows,
        "columns": [{"name": c.name, "kind": c.kind, "levels": c.levels} for c in columns],
        "score": training.score and asdict(training.score),
        **leaderboard_facts(saved.model),
        "format_version": saved.format_version,
    }


def _summary(saved: "Saved", facts: dict[str, Any]) -> list[tuple[str, str]]:
    summary = {
        "Model": " ".join(repr(saved.model).split()),
        "Task": facts["task"],
        "Target": facts["target"],
        "Classes": facts["classes"] and listing(facts["classes"]),
        "Learnt from": facts["rows"] and counted(facts["rows"], "row"),
        "File": f"{facts['bytes']:,} bytes, format {facts['format_version']}",
    }
    return [(name, value) for name, value in summary.items() if value]


def _levels(levels: tuple[Any, ...]) -> str:
    return f"{counted(len(levels), 'level')}: {listing(levels, 4)}" if levels else ""
