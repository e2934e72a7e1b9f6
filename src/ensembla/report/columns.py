"""Which columns matter, and what was done to each."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ensembla.diagnostics.importance import measure_importance
from ensembla.diagnostics.losses import choose_loss
from ensembla.diagnostics.panels import Named
from ensembla.diagnostics.tree_sum import dense_rows
from ensembla.diagnostics.trial import Trial
from ensembla.report.blocks import Bars, Section, Table
from ensembla.report.subject import Subject
from ensembla.runtime.text import alike, figure

_SHOWN = 15
# Shuffled rows for each column. Any model but a sum of trees must predict them all, per column.
_ROWS_IN_TREES, _ROWS_BY_ASKING, _MOST_BY_ASKING = 5_000, 1_200, 24
_MOST_REPEATS = 5


def importance(trials: Sequence[Trial]) -> Section:
    """Rank the columns by permutation importance."""
    first = trials[0]
    budget = _ROWS_IN_TREES if first.panel.is_tree_sum else _ROWS_BY_ASKING
    trials = [trial.sample(budget // len(trials)) for trial in trials]
    n_repeats = min(_MOST_REPEATS, max(1, budget // sum(map(len, trials))))
    n_columns = first.panel.model.n_features_in_
    is_screened = not first.panel.is_tree_sum and n_columns > _MOST_BY_ASKING
    chosen = (
        np.argsort(-_promise(trials[0]), kind="stable")[:_MOST_BY_ASKING] if is_screened else None
    )
    loss = choose_loss(None, first.classes, "brier")
    found = measure_importance(trials, loss, n_repeats, columns=chosen)
    top = found.top(_SHOWN)
    full = max(mean + 2 * error for _, mean, error in top)
    write = alike([mean for _, mean, _ in top], digits=4 if 0.1 <= top[0][1] < 1 else 3)
    rows: list[Any] = [
        (
            name,
            write(mean).strip(),
            *np.clip((mean + np.array([0, -2, 2]) * error) / (full or 1), 0, 1),
        )
        for name, mean, error in top
    ]
    text = (
        f"How much the {found.measure} rises, from {figure(found.baseline, 3)}, when one column is "
        f"shuffled among {found.rows:,} {found.how} rows. Thin lines reach two standard errors "
        "either way. Columns that can stand in for each other each look less important."
    )
    if all(mean <= 2 * error for _, mean, error in top):
        text += " On so few rows, or with so weak a model, no column stands clear of luck."
    if is_screened:
        text += f" Of {n_columns:,} columns, the {_MOST_BY_ASKING} most promising were tried."
    elif n_columns > _SHOWN:
        text += f" These are the first {_SHOWN} of {n_columns:,}."
    return Section("importance", "What matters?", [text, Bars(rows)])


def handling(subject: Subject) -> Section:
    """List how each column was read. In a wide table, those with a remark come first."""
    columns, header = subject.columns, ["column", "read as", "remark"]
    kinds = Counter(kind for _, kind, _ in columns).most_common()
    counts = ", ".join(f"{kind} ({count:,})" for kind, count in kinds)
    section = Section("columns", "Columns", [f"How the columns were read: {counts}."])
    if len(columns) <= _SHOWN:
        section.blocks.append(Table(header, columns, n_names=3))
        return section
    remarked = sorted((each for each in columns if each[2]), key=lambda each: each[1] == "category")
    if remarked:
        section.blocks.append(Table(header, remarked[:_SHOWN], n_names=3))
    section.blocks.append(Table(header, columns, 3, folded_as=f"All {len(columns):,} columns"))
    return section


def _promise(trial: Trial) -> np.ndarray:
    """Guess which columns matter: by the trees' splits, or else by going with the output."""
    panel = trial.panel
    members = map(panel.member, range(panel.size)) if isinstance(panel, Named) else [panel.model]
    guesses = [member.feature_importances_ for member in members if hasattr(member, "trees_")]
    if guesses:
        return np.mean(guesses, axis=0)
    cells = dense_rows(panel.model._encode(trial.X), slice(None))
    cells = np.nan_to_num(cells - np.nansum(cells, axis=0) / (~np.isnan(cells)).sum(axis=0).clip(1))
    outputs = trial.outcomes.outputs - trial.outcomes.outputs.mean(axis=0)
    return np.linalg.norm(cells.T @ outputs, axis=1) / np.linalg.norm(cells, axis=0).clip(1e-300)
