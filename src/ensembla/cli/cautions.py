"""What ``fit`` says about duplicated rows and columns that give the target away."""

import shlex
from typing import Any

from ensembla.diagnostics.pitfalls import Pitfalls
from ensembla.runtime.text import counted

_MOST_WARNINGS = 5


def notes(pitfalls: Pitfalls, group_copies: bool) -> list[str]:
    n_repeats, n_copies, _ = pitfalls.repeats
    if not n_repeats:
        return []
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
    return [f"Found {counted(n_repeats, 'duplicated row')}. {outlook}"]


def warnings(pitfalls: Pitfalls) -> list[str]:
    return [
        f"Warning: {name!r} alone gives the target away. If it is not known before the target is, "
        f"this score is false; fit again with --drop {shlex.quote(name)}."
        for name in pitfalls.giveaways[:_MOST_WARNINGS]
    ]


def facts(pitfalls: Pitfalls) -> dict[str, Any]:
    return {"duplicated_rows": pitfalls.repeats.n_repeats, "giveaway_columns": pitfalls.giveaways}
