"""An AdaBoost run as a document."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from ensembla.rules import adaboost
from ensembla.rules.adaboost import StopReason
from ensembla.runtime.text import counted
from ensembla.worked.document.model import (
    Block,
    Heading,
    Math,
    Text,
    Value,
    commas,
    formula,
    listing,
    mistake,
    paragraph,
    say,
    strong,
    table,
)
from ensembla.worked.document.numbers import root
from ensembla.worked.methods.adaboost.figures import error_figure, round_figure
from ensembla.worked.methods.adaboost.solver import HALF, Choice, Round, Run
from ensembla.worked.methods.shared import points_section, pool_remarks, pool_tables
from ensembla.worked.problem.data import point_text
from ensembla.worked.problem.rule_text import Rule

_GOALS = {"lowest_error": "lowest error", "furthest_from_half": "error furthest from 1/2"}


def write_up(run: Run) -> Iterator[Block]:
    if run.problem.labels:
        yield from points_section(run.data)
    else:
        yield paragraph(
            "The weights and errors depend only on which points each classifier gets wrong. So "
            "every point counts as class +1 here: an output of +1 is right, and −1 is wrong."
        )
    yield from _separability(run)
    yield Heading("The classifiers")
    yield from pool_tables(run.data, run.pool)
    errors = next(choice.errors for choice in (*run.choices, run.rejected) if choice)
    yield pool_remarks(run.data, run.pool, errors)
    yield from _method(run)
    for t, done in enumerate(run.rounds, 1):
        yield from _choice(run, t, done.choice)
        yield from _decisive(run, t, done) if done.choice.decisive else _update(run, t, done)
        yield from _ensemble(run, t, done)
        yield paragraph("{}", _next_move(run, t), question="Does boosting stop here? Why?")
        yield from round_figure(run, t)
    if run.rejected:
        yield from _choice(run, len(run.rounds) + 1, run.rejected)
        yield paragraph(
            "Its error is {}, no better than a coin's 1/2, so $α$ would not be positive and the "
            "round would teach nothing. It is left out, and boosting stops. To go further the "
            "pool needs other classifiers, such as slanted lines or deeper trees.",
            run.rejected.error,
            question="Does boosting stop here? Why?",
        )
    yield from _final(run)


def _separability(run: Run) -> Iterator[Block]:
    data, found = run.data, run.separation
    cut = {1: "threshold", 2: "straight line"}.get(len(data.features), "hyperplane")
    question = f"Could one {cut} separate the classes? Why?"
    if isinstance(found, Rule):
        template = "One {} separates the classes: the points of class {} are those with {}."
        yield paragraph(template, cut, data.show(1), found.text(data.features), question=question)
    elif found:
        sides = [[data.names[row] for row in found.rows if data.y[row] == code] for code in (1, 0)]
        places = [
            f"{'between points' if side[1:] else 'at point'} {listing(side)}" for side in sides
        ]
        yield paragraph(
            "No {} separates the classes: {} lies both {} (class {}) and {} (class {}), so it "
            "would have to be on both sides.",
            *(cut, point_text(found.place), places[0], data.show(1), places[1], data.show(0)),
            question=question,
        )


def _method(run: Run) -> Iterator[Block]:
    problem, data = run.problem, run.data
    yield Heading("The method")
    if list(data.classes) != [-1, 1]:
        yield paragraph("Class {} counts as +1 and class {} as −1.", data.show(1), data.show(0))
    if problem.weights:
        start = say("The weights start at {}.", commas(run.first_weights))
    else:
        start = say("Every point starts with weight {}.", Value(run.first_weights[0], brief=True))
    yield paragraph(
        "{} A classifier's error $ε$ is the weight of the points it gets wrong. Round $t$ takes "
        "the classifier $h$ with the {} (on a tie, the {} listed) and computes",
        *(start, _GOALS[problem.choose], problem.ties),
    )
    yield formula("$α_{t} = ½ ln((1 − ε_{t})/ε_{t})$,")
    yield formula("$w_{t+1} = w_{t} exp(−α_{t} y h(x))/Z_{t}$,")
    early = ", or once that error is 0" if problem.stop == "zero_training_error" else ""
    yield paragraph(
        "where $y$ is the point's class and $Z_{t}$ makes the new weights sum to 1. The ensemble "
        "gives the sign of the score $F(x)$, the sum of $α h(x)$ over the rounds. Its training "
        "error is the starting weight of the points it gets wrong or leaves undecided. Boosting "
        "stops after {}{}.",
        counted(problem.rounds, "round"),
        early,
    )


def _choice(run: Run, t: int, choice: Choice) -> Iterator[Block]:
    pool, chosen = run.pool, run.pool.names[choice.member]
    rows = []
    for member, wrong in enumerate(pool.mistakes(run.data)):
        note = "tied" if len(choice.best) > 1 and member in choice.best else ""
        note_text = strong("chosen") if member == choice.member else note
        points = commas(run.data.named(np.flatnonzero(wrong)))
        rows.append([pool.names[member], points, choice.errors[member], note_text])
    yield Heading(f"Round {t}")
    yield table(["classifier", "wrong on", "weighted error", "choice"], rows)
    best, goal = listing(pool.named(choice.best)), _GOALS[run.problem.choose]
    if choice.forced:
        yield paragraph("The problem sets this round's choice: {}.", strong(chosen))
    elif len(choice.best) > 1:
        template = "{} tie for the {}. The {} listed is {}."
        items = best, goal, run.problem.ties, strong(chosen)
        yield paragraph(template, *items, question="Which classifier is chosen? Why?")
    else:
        template = "{} has the {}."
        yield paragraph(template, strong(best), goal, question="Which classifier is chosen? Why?")
    yield formula("{} = [[{}]]", Math(f"ε_{{{t}}}"), choice.error)


def _decisive(run: Run, t: int, done: Round) -> Iterator[Block]:
    yield formula("{} = [[{}]]", Math(f"α_{{{t}}}"), done.choice.alpha)
    always = "right" if done.choice.error == 0 else "wrong, so its negation is always right"
    yield paragraph(
        "{} is always {}. An infinite $α$ outvotes every other member, and no weight is left to "
        "move: $Z = 0$.",
        *(run.pool.names[done.choice.member], always),
        question="What does this value of α mean?",
    )


def _update(run: Run, t: int, done: Round) -> Iterator[Block]:
    data, choice = run.data, done.choice
    error, odds = f"ε_{{{t}}}", Value(adaboost.odds(choice.error), brief=True)
    alpha = Math(f"α_{{{t}}} = ½ ln((1 − {error})/{error})")
    yield formula("{} = [[$½ ln$({}) = {}]]", alpha, odds, choice.alpha)
    if choice.error >= HALF:
        effect = "negative, which turns its votes round" if choice.alpha else "0: nothing changes"
        template = "This classifier does not beat chance, so $α$ is {}."
        yield paragraph(template, effect, question="What does this value of α mean?")
    yield paragraph(
        "Multiply the weight of a point it gets right by $exp(−α)$ = [[{}]], and of one it gets "
        "wrong by $exp(α)$ = [[{}]]. Then divide by the sum, {}.",
        *(root(1 / Fraction(odds.number)), root(Fraction(odds.number)), Math(f"Z_{{{t}}}")),
    )
    rows = [
        [
            data.names[row],
            _sign(data.y[row]),
            mistake(_sign(code), code != data.y[row]),
            *(done.weights[row], done.unnormalised[row], done.next_weights[row]),
        ]
        for row, code in enumerate(run.pool.outputs[choice.member])
    ]
    header = ["point", Math("y"), Math("h(x)"), "weight", "before normalising", "new weight"]
    yield table(header, [*rows, ["sum", "", "", 1, done.z, 1]], given=2, has_total=True)
    z = Math(f"Z_{{{t}}} = 2√({error}(1 − {error}))")
    yield formula("{} = [[{}]]", z, done.z)


def _ensemble(run: Run, t: int, done: Round) -> Iterator[Block]:
    data, score = run.data, Math(f"F_{{{t}}}(x)")
    yield Heading(f"The ensemble after round {t}", 2)
    yield formula("{} = [[{}]]", score, _sum_text(run, run.choices[:t]))
    rows = [
        [name, data.show(y), verdict.score, mistake(data.show(verdict.code), verdict.code != y)]
        for name, y, verdict in zip(data.names, data.y, done.verdicts, strict=True)
    ]
    yield table(["point", "class", score, "ensemble"], rows, given=2)
    factors = [f"Z_{{{index}}}" for index in range(1, t + 1)]
    product = Math(" ".join(factors if t <= 4 else [factors[0], "…", factors[-1]]))
    template = "The training error is [[{}]]. Its bound is {} = [[{}]]."
    yield paragraph(template, done.training_error, product, done.bound)


def _next_move(run: Run, t: int) -> str:
    wrong = run.data.named(run.rounds[t - 1].wrong)
    if t < len(run.rounds) or run.rejected:
        if not wrong:
            return "The ensemble makes no mistake, but the problem asks for every round."
        points = f"point{'s' * (len(wrong) > 1)} {listing(wrong)}"
        return f"The ensemble still misses {points}, so boosting goes on."
    return {
        StopReason.PERFECT_MEMBER: "This classifier decides alone, so boosting stops.",
        StopReason.ZERO_TRAINING_ERROR: "The ensemble makes no mistake, so boosting stops.",
        StopReason.ROUNDS_USED: f"Round {t} is the last allowed, so boosting stops.",
    }[run.stop_reason]


def _final(run: Run) -> Iterator[Block]:
    data = run.data
    yield Heading("The final classifier")
    if not run.rounds:
        template = "No classifier beats chance, so the ensemble is empty and decides nothing."
        yield paragraph(template, question="What is the final classifier?")
        return
    yield formula("$H(x)$ = [[sign({})]]", _sum_text(run, run.choices))
    for query, verdict in enumerate(run.query_verdicts()):
        terms = _sum_text(run, run.choices, run.pool.query_outputs[:, query].tolist())
        yield paragraph(
            "For {} the score is [[{} = {}]], so the answer is [[{}]].",
            *(data.query_name(query), terms, verdict.score, strong(data.show(verdict.code))),
        )
    yield from error_figure(run)


def _sum_text(run: Run, choices: Sequence[Choice], codes: Sequence[int] = ()) -> Text:
    """Σ α h(x), with each h as its name or, given a point's codes, as its output."""
    pieces: Text = ()
    for choice in choices:
        name = run.pool.names[choice.member]
        output = f" × ({_sign(codes[choice.member])})" if codes else say(" {}($x$)", name)
        sign = ((" + ", " − ") if pieces else ("", "−"))[choice.alpha < 0]
        pieces += say("{}{}{}", sign, abs(choice.alpha), output)
    return pieces


def _sign(code: int) -> str:
    return "+1" if code else "−1"
