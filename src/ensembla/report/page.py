"""Putting a report together."""

import os
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ensembla.diagnostics.diversity import Ballots, measure_diversity
from ensembla.diagnostics.losses import check_scale
from ensembla.diagnostics.panels import Named, Panel
from ensembla.diagnostics.panels.bags import Bag
from ensembla.diagnostics.scores import Predictions, Score, measure
from ensembla.diagnostics.trial import Trial, make_trial, takes_rows
from ensembla.report import columns, errors, members, standing
from ensembla.report.subject import Subject, schema_columns
from ensembla.runtime.atomic import atomic_write, check_writable

# The members are asked about as many rows as this many of their answers allow.
_ANSWERS, _ROWS = 20_000_000, (1_000, 20_000)


@takes_rows
def write_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    sample_weight: Any = None,
    rows: str = "auto",
) -> None:
    """Write one offline HTML page on how one of ensembla's models does on the given rows.

    Parameters
    ----------{rows}
    """
    check_writable(path)
    trial = make_trial(model, X, y, sample_weight, rows)
    if type(trial.panel) is Panel or model.schema_ is None:
        raise TypeError("A report needs one of ensembla's models, fitted on a table.")
    outcomes, is_class = trial.outcomes, trial.classes is not None
    chances = Predictions.from_probabilities(outcomes.outputs).chances
    predicted = Predictions(outcomes.predicted, chances)
    measures = measure(trial.truth, predicted, None, trial.weights, is_class)
    how = (
        ("given rows", "on held-out rows") if trial.bag_rows is None else (trial.how, "out of bag")
    )
    score, target = (
        Score(*how, len(trial), *measures),
        str(getattr(y, "name", None) or "the target"),
    )
    write_page(Subject(model, target, "", score, outcomes, [trial], schema_columns(model)), path)


def write_page(subject: Subject, path: str | os.PathLike[str]) -> None:
    """Measure all that the page shows, and write it."""
    check_scale(subject.outcomes.truth)
    trials = _affordable(subject.trials)
    ballots = _ballots(subject, trials)
    found = None if ballots is None else measure_diversity(ballots)
    sections = [
        standing.leaderboard(subject, ballots, found),
        errors.mistakes(subject.outcomes),
        errors.certainty(subject),
        found and members.diversity(found, isinstance(trials[0].panel, Bag)),
        members.size(trials, _is_automatic_fit(subject)),
        columns.importance(trials),
        columns.handling(subject),
    ]
    templates = Environment(
        loader=PackageLoader("ensembla.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        subject=subject,
        estimator=type(subject.model).__name__,
        verdict=standing.verdict(subject, ballots),
        sections=[section for section in sections if section and section.blocks],
    )
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))


def _affordable(trials: list[Trial]) -> list[Trial]:
    panel = trials[0].panel
    width = 1 if panel.classes is None else len(panel.classes)
    # A member of another kind costs about as much to ask as a few hundred trees.
    answers = panel.size * (300 if isinstance(panel, Named) else width)
    most = int(np.clip(_ANSWERS // max(1, answers), *_ROWS))
    return [trial.sample(most // len(trials)) for trial in trials]


def _ballots(subject: Subject, trials: list[Trial]) -> Ballots | None:
    model, panel = subject.model, trials[0].panel
    if not panel.are_voters or not 2 <= panel.size <= Ballots.MOST_MEMBERS:
        return None
    return Ballots.recorded(model) if _is_automatic_fit(subject) else Ballots.of(trials)


def _is_automatic_fit(subject: Subject) -> bool:
    return hasattr(subject.model, "held_out_") and subject.score.how != "given rows"
