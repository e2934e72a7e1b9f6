"""The verdict and the leaderboard: how good, against a constant guess and the best member."""

from typing import NamedTuple

import numpy as np

from ensembla.diagnostics.diversity import Ballots, Diversity
from ensembla.diagnostics.losses import OF_CLASSES
from ensembla.diagnostics.measure_names import MEASURE_NAMES
from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.scores import Score, constant_guess
from ensembla.diagnostics.shares import likely_range
from ensembla.ensemble.auto.metrics import Metric
from ensembla.report.blocks import Section, Table
from ensembla.report.numbers import compare, mean_and_error, percent, written
from ensembla.report.subject import Subject

_MOST_LISTED = 12
_AGAINST_MEMBER = {
    1: "so combining the members helps",
    0: "too close to say that combining helps",
    -1: "so it would be better alone",
}


class Verdict(NamedTuple):
    """`tone` is good, doubtful or bad."""

    tone: str
    headline: str
    sentences: list[str]


def verdict(subject: Subject, ballots: Ballots | None) -> Verdict:
    """Say in plain words how far to trust the model."""
    if subject.are_seen:
        sentences = ["The model learnt from rows of this table, so every figure below flatters it."]
        if fair := subject.fair_score:
            sentences.append(f"In training it was scored {fair.description}.")
            sentences.append(_against_guess(subject.target, fair))
        return Verdict("doubtful", "These rows cannot say how good the model is", sentences)
    sentences = [_against_guess(subject.target, subject.score), _luck(subject)]
    sentences.append(_against_member(subject, ballots))
    tone, headline = _headline(subject.outcomes, subject.score)
    if subject.warnings and tone == "good":
        tone, headline = "doubtful", f"{headline}, but check the columns"
    return Verdict(tone, headline, [*filter(None, sentences), *subject.warnings])


def leaderboard(subject: Subject, ballots: Ballots | None, found: Diversity | None) -> Section:
    """List the measures, and the members by their own score."""
    score, section = subject.score, Section("leaderboard", "Leaderboard")
    guess = "commonest class" if subject.outcomes.classes is not None else "mean"
    rows = [
        [MEASURE_NAMES[name], written(name, value), written(name, score.baseline[name])]
        for name, value in score.model.items()
    ]
    section.blocks.append(f"Scored {score.description} ({score.rows:,} rows).")
    section.blocks.append(Table(["measure", "model", f"always the {guess}"], rows))
    if hasattr(subject.model, "leaderboard_"):
        section.blocks.append("Every member that was tried in training, with its standard error:")
        section.blocks.append(_tried(subject))
    elif ballots and found:
        section.blocks.append(f"The members alone, on {found.rows:,} {found.how} rows:")
        section.blocks.append(_members(subject, ballots, found))
        if len(found.members) > _MOST_LISTED:
            section.blocks.append(
                "The best and the worst of so many owe their place partly to luck."
            )
    return section


def _losses(outcomes: Outcomes, predicted: np.ndarray) -> np.ndarray:
    if outcomes.classes is None:
        return (predicted - outcomes.truth) ** 2
    return 1.0 * (predicted != outcomes.truth)


def _headline(outcomes: Outcomes, score: Score) -> tuple[str, str]:
    truth, weights, is_class = outcomes.truth, outcomes.weights, outcomes.classes is not None
    guess = constant_guess(truth, weights, is_class)
    lead = compare(
        _losses(outcomes, outcomes.predicted), _losses(outcomes, guess), weights, outcomes.groups
    )
    if lead > 0:
        return "good", "Clearly better than guessing"
    if is_class:
        shares = np.bincount(truth, weights, outcomes.outputs.shape[1]) / weights.sum()
        blind = np.broadcast_to(shares, outcomes.outputs.shape)
        briers = (OF_CLASSES["brier"].of_rows(truth, each) for each in (outcomes.outputs, blind))
        if compare(next(briers), next(briers), weights, outcomes.groups) > 0:
            return "doubtful", "Informative probabilities, but no more accurate than guessing"
    # In time order the score's own guess, made from earlier rows, can be worse than this one.
    is_behind = score.model.get("accuracy", 0) < score.baseline.get("accuracy", 0)
    is_behind |= score.model.get("rmse", 0) > score.baseline.get("rmse", 0)
    return (
        "bad",
        "Worse than guessing" if lead and is_behind else "Not clearly better than guessing",
    )


def _against_guess(target: str, score: Score) -> str:
    ours, blind = score.model, score.baseline
    if "accuracy" in ours:
        return (
            f"The model gets “{target}” right for {percent(ours['accuracy'])} of rows that it has "
            f"not seen. Always guessing the commonest class gets {percent(blind['accuracy'])}."
        )
    return (
        f"On rows that it has not seen, the model misses “{target}” by "
        f"{written('mae', ours['mae'])} on average, with an RMSE of "
        f"{written('rmse', ours['rmse'])}. Always guessing the mean has an RMSE of "
        f"{written('rmse', blind['rmse'])}."
    )


def _luck(subject: Subject) -> str:
    outcomes, score = subject.outcomes, subject.score
    mean, error = mean_and_error(
        _losses(outcomes, outcomes.predicted), outcomes.weights, outcomes.groups
    )
    error *= np.sqrt(len(outcomes) / score.rows)
    if outcomes.classes is None:
        square = score.model["rmse"] ** 2
        low, high = (written("rmse", max(square + z * error, 0) ** 0.5) for z in (-2, 2))
        return f"With {score.rows:,} rows to go by, its true RMSE is likely {low} to {high}."
    # Weights and groups make the rows count for fewer.
    count = mean * (1 - mean) / error**2 if error else score.rows
    low, high = (percent(round(end, 9)) for end in likely_range(score.model["accuracy"], count))
    return f"With {score.rows:,} rows to go by, its true accuracy is likely {low} to {high}."


def _against_member(subject: Subject, ballots: Ballots | None) -> str:
    if hasattr(subject.model, "leaderboard_") and subject.score.how != "given rows":
        return _against_leader(subject)
    if ballots is None:
        is_boosted = subject.trials and not subject.trials[0].panel.are_voters
        return "No single tree predicts alone: each corrects the earlier ones." * bool(is_boosted)
    outcomes = ballots.outcomes
    losses, counted = _losses(outcomes, ballots.verdicts), ballots.asked * outcomes.weights
    columns = np.arange(len(outcomes))

    def best_on(rows: np.ndarray) -> int:
        totals = counted[:, rows].sum(axis=1)
        means = (losses * counted)[:, rows].sum(axis=1) / np.where(totals > 0, totals, 1)
        return int(np.where(totals > 0, means, np.inf).argmin())

    if len(ballots.names) <= _MOST_LISTED:
        chosen = np.full(len(columns), best := best_on(columns))
        who = f"The best single member, {ballots.names[best]},"
    else:
        # The best of many is partly lucky, so each half of the rows picks it for the other.
        chosen = np.array([best_on(columns[1::2]), best_on(columns[::2])])[columns % 2]
        who = f"The best single one of the {len(ballots.names):,} members, picked on other rows,"
    theirs, weights = losses[chosen, columns], counted[chosen, columns]
    if not weights.any():
        return ""
    lead = compare(_losses(outcomes, outcomes.predicted), theirs, weights, outcomes.groups)
    loss = float(np.average(theirs, weights=weights))
    does = f"gets {percent(1 - loss)}"
    if outcomes.classes is None:
        does = f"has an RMSE of {written('rmse', loss**0.5)}"
    return f"{who} {does}, {_AGAINST_MEMBER[lead]}."


def _against_leader(subject: Subject) -> str:
    model, outcomes = subject.model, subject.outcomes
    if not model.estimators_:
        return "No member beat a constant guess, so the model ignores every column."
    ours, best, *_ = model.leaderboard_
    theirs = model.held_out_.members[best["name"]].reshape(len(outcomes), -1)
    if outcomes.classes is None:
        losses = _losses(outcomes, outcomes.predicted), _losses(outcomes, theirs[:, 0])
    else:
        of_rows = OF_CLASSES["log_loss"].of_rows
        losses = of_rows(outcomes.truth, outcomes.outputs), of_rows(outcomes.truth, theirs)
    metric, lead = model.metric_, compare(*losses, outcomes.weights, outcomes.groups)
    is_ahead = Metric(metric).sign * (ours["score"] - best["score"]) > 0
    return (
        f"By {MEASURE_NAMES[metric]}, the ensemble scores {written(metric, ours['score'])} and "
        f"its best single member, {best['name']}, scores {written(metric, best['score'])}, "
        f"{_AGAINST_MEMBER[lead if (lead > 0) == is_ahead else 0]}."
    )


def _tried(subject: Subject) -> Table:
    metric = subject.model.metric_
    rows = [
        [
            line["name"],
            f"{written(metric, line['score'])} ± {written(metric, line['uncertainty'])}",
            f"{line['weight']:.0%}" if line["weight"] else "",
            f"{line['seconds']:.1f} s" if line["seconds"] else "",
        ]
        for line in subject.model.leaderboard_
    ]
    return Table(["member", MEASURE_NAMES[metric], "weight", "time"], rows, stressed=0)


def _members(subject: Subject, ballots: Ballots, found: Diversity) -> Table:
    errors, is_class = found.member_errors, subject.outcomes.classes is not None
    order = [at for at in np.argsort(errors, kind="stable").tolist() if not np.isnan(errors[at])]
    listed = [(found.members[at], at) for at in order]
    if len(order) > _MOST_LISTED:
        ranks = {"best": order[0], "middling": order[len(order) // 2], "worst": order[-1]}
        listed = [
            (f"{word} of {len(errors):,}: {found.members[at]}", at) for word, at in ranks.items()
        ]

    def score(error: float) -> str:
        return percent(1 - error) if is_class else written("rmse", error)

    rows = [["ensemble", score(found.ensemble_error), "100%"]]
    rows += [[name, score(errors[at]), percent(ballots.member_weights[at])] for name, at in listed]
    width = 2 if subject.trials[0].panel.weights is None else 3
    header = ["member", "accuracy" if is_class else "RMSE", "weight"][:width]
    return Table(header, [row[:width] for row in rows], stressed=0)
