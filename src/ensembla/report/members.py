"""Whether the members differ, and whether there are enough of them."""

from collections.abc import Sequence

import numpy as np

from ensembla.diagnostics.diversity import Diversity
from ensembla.diagnostics.losses import choose_loss
from ensembla.diagnostics.margins import measure_margins
from ensembla.diagnostics.panels import Named
from ensembla.diagnostics.panels.stack import Stack
from ensembla.diagnostics.size import measure_sizes
from ensembla.diagnostics.trial import Trial
from ensembla.report.blocks import Charts, Grid, Section, picture
from ensembla.report.numbers import percent, written

_MOST_IN_GRID = 12


def diversity(found: Diversity, is_bagged: bool) -> Section:
    """Compare the members' errors with the ensemble's."""
    measure, errors = found.measure, found.member_errors
    low, high = (written(measure, end(errors)) for end in (np.nanmin, np.nanmax))
    apart = written(measure, found.independent_error)
    # With many classes it is simulated, and no finer than this.
    if found.strength is not None and found.independent_error < 0.001:
        apart = "less than 0.1%"
    sentences = [
        f"Alone, the members have an {measure} of {low} to {high}; together, of "
        f"{written(measure, found.ensemble_error)}. If they erred independently, a "
        f"{'mean' if found.strength is None else 'vote'} of them would reach {apart}."
    ]
    if not np.isnan(found.mean_error_correlation):
        differ = f"by {written(measure, found.mean_disagreement)}"
        if found.strength is not None:
            differ = f"on {percent(found.mean_disagreement)} of rows"
        sentences.append(
            f"Two members typically differ {differ}, and their errors have a correlation of "
            f"{found.mean_error_correlation:z.2f}. The lower that is, the more combining gains."
        )
    if is_bagged and found.strength is not None:
        sentences.append(
            f"In Breiman's terms, the strength is {found.strength:z.2f} and the correlation "
            f"{found.correlation:z.2f}."
        )
    chart = picture(found.plot, f"Each member's {found.how} {measure}, beside the ensemble's.")
    section = Section(
        "diversity", "Does the ensemble help?", [" ".join(sentences), Charts([chart])]
    )
    if len(found.members) <= _MOST_IN_GRID:
        cells = [
            [("", 0.0) if np.isnan(each) else (f"{each:z.2f}", each * abs(each)) for each in line]
            for line in found.error_correlation
        ]
        section.blocks.append(Grid("The correlation of each pair's errors.", found.members, cells))
    return section


def size(trials: Sequence[Trial], is_one_fold: bool) -> Section | None:
    """Show the error by the number of members, and the margins."""
    panel, classes = trials[0].panel, trials[0].classes
    if isinstance(panel, Stack) or min(trial.panel.size for trial in trials) < 2:
        return None
    # Probabilities go on improving, or worsening, after the classes have settled.
    by_probability = isinstance(panel, Named) or not panel.are_voters
    curve = measure_sizes(
        trials, choose_loss(None, classes, "log_loss" if by_probability else "error")
    )
    errors, count, noun = curve.errors, len(curve.errors), f"{curve.noun}s"
    # Out of bag, the first sizes judge only a few of the rows.
    early = count // 2 if curve.how == "out-of-bag" else 0
    best = early + int(np.nanargmin(errors[early:]))
    half, last = (written(curve.measure, errors[at]) for at in (count // 2 - 1, -1))
    advice = f"On {curve.rows:,} {curve.how} rows, the {curve.measure} is {half} with "
    advice += f"{count // 2:,} of the {noun}, and {last} with all {count:,}. "
    # An error rate moves in whole rows, so a change of a few is luck.
    slack = 0.02 * errors[-1]
    if curve.measure == "error rate":
        slack = max(slack, np.sqrt(errors[-1] / curve.rows))
    if isinstance(panel, Named):
        advice += f"They are added in this order: {', '.join(panel.names)}."
    elif panel.noun == "round" and errors[best] < errors[-1] - 2 * slack:
        lowest = written(curve.measure, errors[best])
        advice += f"It is lowest, {lowest}, after {best + 1:,}; try fewer."
    elif errors[count // 2 - 1] > errors[-1] + slack:
        advice += f"It is still falling, so more {noun} may help."
    else:
        advice += f"More {noun} are unlikely to help much."
    if is_one_fold:
        advice += (
            " The members here learnt without these rows, which are only a part of those "
            "behind the leaderboard, so the figures here and for the columns differ from it."
        )
    caption = "The dotted line is the whole ensemble."
    if early:
        caption += " Out of bag, a row hears only some of the members, so new rows need fewer."
    pictures = [picture(curve.plot, caption)]
    if classes is not None:
        caption = "A margin is the true class's share less that of its strongest rival."
        pictures.append(picture(measure_margins(trials).plot, caption))
    return Section("size", f"Enough {noun}?", [advice, Charts(pictures)])
