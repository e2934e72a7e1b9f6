"""What ``fit`` says and does about duplicated rows and columns that give the target away."""

import shlex
from dataclasses import replace
from typing import Any

from ensembla.diagnostics.pitfalls import Pitfalls
from ensembla.ensemble.copies import with_copies
from ensembla.files.tables.names import counted
from ensembla.files.tables.training import TrainingTable

_MOST_WARNINGS = 5


def guarded(
    table: TrainingTable, pitfalls: Pitfalls, group_copies: bool, method: str
) -> TrainingTable:
    """Note the copies, and put each in its original's group; auto does the latter by itself."""
    n_repeats, n_copies, originals = pitfalls.repeats
    if not n_repeats:
        return table
    if not n_copies:
        outlook = (
            "The columns vary so little that new rows will repeat too, so they count as they are."
        )
    elif not group_copies:
        outlook = "They flatter the score, unless new rows will repeat these too."
    elif n_copies == n_repeats:
        outlook = "None is scored by a model that saw its copy."
    else:
        outlook = f"Chance does not explain {n_copies:,}; each is held back with its original."
    note = f"Found {counted(n_repeats, 'duplicated row')}. {outlook}"
    groups = with_copies(table.groups, originals if group_copies and method != "auto" else None)
    return replace(table, groups=groups, notes=[*table.notes, note])


def warnings(pitfalls: Pitfalls) -> list[str]:
    return [
        f"Warning: {name!r} alone gives the target away. If it is not known before the target is, "
        f"this score is false; fit again with --drop {shlex.quote(name)}."
        for name in pitfalls.giveaways[:_MOST_WARNINGS]
    ]


def facts(pitfalls: Pitfalls) -> dict[str, Any]:
    return {"duplicated_rows": pitfalls.repeats.n_repeats, "giveaway_columns": pitfalls.giveaways}
