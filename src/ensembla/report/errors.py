"""Where the model goes wrong, and whether it knows when."""

from contextlib import suppress

import numpy as np

from ensembla.diagnostics.calibration import CalibrationCurve, measure_calibration
from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.ruler import Ruler
from ensembla.plots import curves
from ensembla.report.blocks import Charts, Grid, Section, Table, picture
from ensembla.report.numbers import percent
from ensembla.report.subject import Subject
from ensembla.runtime.text import figure

_MOST_IN_GRID, _FEW_CLASSES, _MOST_LISTED = 40, 6, 5
_OF_INTERVALS, _OF_SETS = (0.5, 0.8, 0.9, 0.95), (0.8, 0.9, 0.95, 0.99)
_ROWS_PER_BIN = 30


def mistakes(outcomes: Outcomes) -> Section:
    """Show the confusion matrix, or the residuals."""
    return _residuals(outcomes) if outcomes.classes is None else _confusion(outcomes)


def certainty(subject: Subject) -> Section:
    """Show the calibration curve, and how the intervals or sets fare."""
    outcomes, section = subject.outcomes, Section("calibration", "Calibration")
    if outcomes.classes is not None:
        curve = measure_calibration(outcomes, int(np.clip(len(outcomes) // _ROWS_PER_BIN, 2, 10)))
        given = "Probabilities" if hasattr(subject.model, "predict_proba") else "Vote shares"
        section.blocks.append(
            f"{given} are {100 * curve.calibration_error:.1f} percentage points from what "
            f"happened, on average{_leaning(curve)}. The log loss is {curve.log_loss:.3f} and the "
            f"Brier score {curve.brier:.3f}."
        )
        caption = "On the dotted line, a probability means what it says. Bars are 95% ranges."
        section.blocks.append(Charts([picture(curve.plot, caption)]))
    rows = []
    for coverage in _OF_INTERVALS if outcomes.classes is None else _OF_SETS:
        with suppress(ValueError):  # too few rows for this coverage
            rows.append(_coverage(subject, coverage))
    if rows:
        what = (
            "a set of classes, which always holds the predicted one"
            if outcomes.classes is not None
            else "an interval"
        )
        size = "classes in a set" if outcomes.classes is not None else "mean width"
        how = (
            "on these rows" if subject.ruler else "sized on half of the rows and tried on the rest"
        )
        section.blocks.append(
            f"Each prediction can come with {what}. This is how they fare, {how}:"
        )
        section.blocks.append(Table(["asked for", "held the truth", size], rows, n_names=0))
    return section


def _leaning(curve: CalibrationCurve) -> str:
    lean = np.average(curve.predicted - curve.observed, weights=curve.counts)
    if abs(lean) < max(0.02, 2 / 3 * curve.calibration_error, curve.counts.sum() ** -0.5):
        return ""
    return f", and mostly too {'high' if lean > 0 else 'low'}"


def _coverage(subject: Subject, coverage: float) -> list[str]:
    outcomes = subject.outcomes
    if subject.ruler:
        pairs = [(subject.ruler, outcomes)]
    else:
        order = np.random.default_rng(0).permutation(len(outcomes))[:100_000]
        halves = outcomes.take(order[::2]), outcomes.take(order[1::2])
        pairs = [(Ruler.of(one), other) for one, other in (halves, halves[::-1])]
    held, sizes = [], []
    for ruler, tried in pairs:
        if tried.classes is None:
            low, high = ruler.intervals(tried.predicted, coverage).T
            held.append((low <= tried.truth) & (tried.truth <= high))
            sizes.append(high - low)
        else:
            sets = ruler.sets(tried.outputs, tried.predicted, coverage)
            # A label that the model does not know is in no set.
            sets[:, len(subject.model.classes_) :] = False
            held.append(sets[np.arange(len(sets)), tried.truth])
            sizes.append(sets.sum(axis=1))
    weights = np.concatenate([tried.weights for _, tried in pairs])
    share, size = (np.average(np.concatenate(each), weights=weights) for each in (held, sizes))
    return [
        f"{coverage:.0%}",
        percent(share),
        figure(size) if outcomes.classes is None else f"{size:.2f}",
    ]


def _residuals(outcomes: Outcomes) -> Section:
    truth, predicted = outcomes.truth, outcomes.predicted
    misses = truth - predicted
    half, most = np.quantile(np.abs(misses), [0.5, 0.9])
    lean = np.average(misses, weights=outcomes.weights)
    summary = (
        f"Half of the predictions are within {figure(half)} of the truth, and nine in ten within "
        f"{figure(most)}. On average they are {figure(abs(lean), 3)} too "
        f"{'low' if lean > 0 else 'high'}."
    )
    pictures = [
        picture(
            lambda ax: curves.residuals(ax, predicted, truth),
            "A perfect model would put every row on the dotted line.",
        ),
        picture(
            lambda ax: curves.residual_counts(ax, misses, outcomes.weights),
            "The end bars include everything beyond them.",
        ),
    ]
    return Section("errors", "Residuals", [summary, Charts(pictures)])


def _confusion(outcomes: Outcomes) -> Section:
    assert outcomes.classes is not None
    names, section = (
        list(map(str, outcomes.classes.tolist())),
        Section("errors", "Confusion matrix"),
    )
    count = len(names)
    pairs, tallies = np.unique(
        outcomes.truth * np.int64(count) + outcomes.predicted, return_counts=True
    )
    (truths, guesses), sizes = np.divmod(pairs, count), np.bincount(outcomes.truth, minlength=count)
    wrong = [at for at in np.argsort(-tallies, kind="stable") if truths[at] != guesses[at]]
    n_wrong = tallies[wrong].sum()
    section.blocks.append(f"{n_wrong:,} of {len(outcomes):,} rows got the wrong class.")
    if count > _FEW_CLASSES and wrong:
        rows = [
            [names[truths[at]], names[guesses[at]], f"{tallies[at]:,}"]
            for at in wrong[:_MOST_LISTED]
        ]
        section.blocks.append("The commonest mix-ups:")
        section.blocks.append(Table(["true class", "taken for", "rows"], rows, n_names=2))
    if count <= _MOST_IN_GRID:
        cells = [[("", 0.0)] * count for _ in names]
        for truth, guess, tally in zip(truths, guesses, tallies, strict=True):
            # Mistakes are tinted more steeply, or those of a good model would not show.
            share = tally / sizes[truth]
            cells[truth][guess] = (
                f"{tally:,}",
                share if truth == guess else -(min(1, 4 * share) ** 0.5),
            )
        caption = "Each line is a true class, and each column a predicted one."
        section.blocks.append(Grid(caption, names, cells))
    section.blocks.append(_by_class(outcomes, names))
    return section


def _by_class(outcomes: Outcomes, names: list[str]) -> Table:
    truth, predicted = outcomes.truth, outcomes.predicted
    true, named, right = (
        np.bincount(codes, minlength=len(names))
        for codes in (truth, predicted, truth[truth == predicted])
    )
    rows = [
        [name, f"{n_true:,}", *(percent(n_right / n) if n else "–" for n in (n_true, n_named))]
        for name, n_true, n_named, n_right in zip(names, true, named, right, strict=True)
    ]
    folded = f"All {len(names):,} classes" * (len(names) > _FEW_CLASSES)
    header = ["class", "rows", "found (recall)", "right when named (precision)"]
    return Table(header, rows, folded_as=folded)
