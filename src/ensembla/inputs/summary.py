"""The few lines that a notebook shows for a fitted model."""

from collections import Counter
from html import escape
from typing import Any

from ensembla.runtime.text import counted, figure

_MOST_LISTED = 8


def summary_html(model: Any) -> str:
    """Return a table of what the model holds. Everything from the user's data is escaped."""
    cell = "style='text-align: left; vertical-align: top; padding: 0.1em 1em 0.1em 0'"
    rows = "".join(
        f"<tr><th {cell}>{name}</th><td {cell}>{escape(text)}</td></tr>"
        for name, text in _facts(model, vars(model)).items()
        if text
    )
    return f"<table class='ensembla-summary' style='margin-bottom: 0.6em'>{rows}</table>"


def _facts(model: Any, state: dict[str, Any]) -> dict[str, str]:
    columns = state["schema_"].columns if state["schema_"] else ()
    kinds = Counter(column.kind for column in columns).most_common()
    classes: Any = state.get("classes_")
    is_plain = classes is not None and not isinstance(classes, list)
    return {
        "members": _members(model, state),
        "columns": ", ".join(f"{count:,} {kind}" for kind, count in kinds),
        "classes": _listed(classes.tolist()) if is_plain else "",
        "score": _score(state),
        "stopped": str(state.get("stop_reason_", "")).replace("_", " "),
    }


def _members(model: Any, state: dict[str, Any]) -> str:
    if "leaderboard_" in state:
        kept = [line for line in state["leaderboard_"] if line["name"] in state["estimator_names_"]]
        return _listed([f"{line['name']} {line['weight']:.0%}" for line in kept]) or "none"
    if "estimator_names_" in state:
        return _listed(state["estimator_names_"])
    if trees := state.get("trees_"):
        return f"{counted(len(trees), 'tree')}, {len(trees.leaves):,} leaves"
    kinds = Counter(type(member).__name__ for member in getattr(model, "estimators_", ()))
    return _listed([f"{count:,} {kind}" for kind, count in kinds.most_common()])


def _score(state: dict[str, Any]) -> str:
    if "leaderboard_" in state:
        ours, *_, blind = state["leaderboard_"]
        return (
            f"held-out {state['metric_']} {figure(ours['score'])} ± "
            f"{figure(ours['uncertainty'], 2)}; a constant guess has {figure(blind['score'])}"
        )
    if "oob_score_" in state and not callable(state["oob_score"]):
        return f"out-of-bag {'accuracy' if 'classes_' in state else 'R²'} {state['oob_score_']:.3f}"
    if len(losses := state.get("validation_loss_", ())):
        return f"validation loss {figure(min(losses))}"
    return ""


def _listed(items: list[Any]) -> str:
    more = f" and {len(items) - _MOST_LISTED:,} more" * (len(items) > _MOST_LISTED)
    return ", ".join(str(item)[:40] for item in items[:_MOST_LISTED]) + more
