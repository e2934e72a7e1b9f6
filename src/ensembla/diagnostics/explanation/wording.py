"""The explanation of one row, as sentences and small tables."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ensembla.diagnostics.explanation.conditions import spelt
from ensembla.diagnostics.panels import Named, panel_of
from ensembla.runtime.text import aligned, alike, clipped, figure, printable
from ensembla.runtime.threads import even_slices

if TYPE_CHECKING:
    from ensembla.diagnostics.explanation.account import Explanation

_MOST_LISTED, _GROUPS, _MOST_COLUMNS, _MOST_STEPS = 12, 5, 8, 40
# Past this size, Shapley values would keep a reader waiting for seconds.
_MOST_NODES = 20_000_000


class Section(NamedTuple):
    """A sentence, and the table that it introduces."""

    heading: str
    table: list[list[str]]


class Group(NamedTuple):
    """One member, or several that say much the same."""

    name: str
    says: str
    weight: float | None
    part: float


def sections(one: "Explanation", every_member: bool, member: Any) -> list[Section]:
    """Lay out the account of the only row in `one`."""
    told = [Section(" ".join(filter(None, [_answer(one), _agreement(one)])), [])]
    if len(one.members) != 1 or one.panel.trees is None:
        told.append(_by_member(one, every_member))
    if member is not None and isinstance(one.panel, Named):
        name = one.members[one.position_of(member)]
        (heading, _), *rest = sections(one.inside(member), every_member, None)
        return [*told, Section(f"Inside {name}: {heading}", []), *rest]
    told += _by_column(one)
    shown = telling_tree(one) if member is None else one.position_of(member)
    return told if shown is None else [*told, _path(one, shown)]


def as_text(told: list[Section]) -> str:
    """Join sections for a terminal."""
    blocks = [
        [printable(heading), *aligned([list(map(printable, row)) for row in table])]
        for heading, table in told
    ]
    return "\n\n".join(map("\n".join, blocks))


def subject(one: "Explanation") -> str:
    """Name what the parts add up to."""
    label = one.prediction[0]
    if one.panel.classes is None:
        return "the prediction" if one.scale == "value" else "the logarithm of the prediction"
    return f"the {one.scale} {'for' if 'vote' in one.scale else 'of'} {label}"


def telling_tree(one: "Explanation") -> int | None:
    """Choose the tree to show: the one nearest to a forest's answer, or that adds most to a sum."""
    if one.panel.trees is None:
        return None
    if one.panel.noun == "tree":
        return int(np.abs(one.member_outputs[0] - one.output[0]).sum(axis=1).argmin())
    return int(np.abs(one.parts[0, :, one.focus(0)]).argmax())


def member_groups(one: "Explanation", every_member: bool) -> list[Group]:
    """List the members; if they are many, in groups by what they say or when they were added."""
    votes, count, panel = one.votes[0], len(one.members), one.panel
    if every_member or count <= _MOST_LISTED:
        chosen = list(np.arange(count)[:, None])
    elif not panel.are_voters:
        chosen = [np.arange(count)[run] for run in even_slices(count, _GROUPS)]
    elif panel.classes is None:
        chosen = np.array_split(np.argsort(votes, kind="stable"), _GROUPS)
    else:
        chosen = [np.flatnonzero(votes == label) for label in dict.fromkeys(votes.tolist())]
        chosen.sort(key=lambda members: -np.sum(_weights(one)[members]))
        if len(chosen) > _MOST_LISTED:
            chosen = [*chosen[: _MOST_LISTED - 1], np.concatenate(chosen[_MOST_LISTED - 1 :])]
    return [_group(one, members) for members in chosen]


def _facing(one: "Explanation", amounts: np.ndarray) -> Any:
    """Pick from the last axis what speaks for the prediction. Log-odds are the second class's."""
    is_opposed = one.scale == "log-odds" and one.prediction[0] != one.labels[0]
    return amounts[..., one.focus(0)] * (-1 if is_opposed else 1)


def _weights(one: "Explanation") -> np.ndarray:
    return np.ones(len(one.members)) if one.weights is None else one.weights


def _group(one: "Explanation", members: np.ndarray) -> Group:
    panel, votes, first = one.panel, one.votes[0, members], members[0]
    name = one.members[first] if len(members) == 1 else f"{len(members):,} {panel.noun}s"
    if not panel.are_voters:
        name, says = name if len(members) == 1 else f"rounds {first} to {members[-1]}", ""
    elif panel.classes is None:
        says = " to ".join(dict.fromkeys(figure(end, 5) for end in (votes.min(), votes.max())))
    else:
        says = str(votes[0]) if (votes == votes[0]).all() else "other classes"
        if len(members) == 1 and (sure := one.member_outputs[0, first].max()) < 1:
            says += f" ({sure:.3f})"
    weight = None if one.weights is None else float(one.weights[members].sum())
    return Group(name, says, weight, float(_facing(one, one.parts[0, members]).sum()))


def _answer(one: "Explanation") -> str:
    classes, output = one.panel.classes, one.output[0]
    if classes is None:
        return f"The prediction is {figure(output[0], 6)}."
    kind = "Probabilities" if hasattr(one.panel.model, "predict_proba") else "Shares of the vote"
    order = [code for code in np.argsort(-output, kind="stable")[:4] if output[code] > 0]
    listed = ", ".join(f"{classes[code]} {output[code]:.3f}" for code in order)
    leaders = classes[np.isclose(output, output.max(), rtol=1e-12, atol=0)].tolist()
    remark = " That is a tie, which the model's tie rule settles." if len(leaders) > 1 else ""
    if one.prediction.tolist()[0] not in leaders:
        remark = " The model's decision threshold favours it over the likeliest class."
    return f"The prediction is {one.prediction[0]}. {kind}: {listed}.{remark}"


def _agreement(one: "Explanation") -> str:
    count, noun = len(one.members), one.panel.noun
    if count < 2:
        return "" if count else "No member beat a constant guess, so every row gets this answer."
    if (spread := one.spread) is not None:
        median = " The weighted median decides." if one.panel.takes_median else ""
        return f"The {count:,} {noun}s have a standard deviation of {figure(spread[0])}.{median}"
    if (agreement := one.agreement) is None:
        return ""
    agreeing = f"{(one.votes[0] == one.prediction[0]).sum():,} of {count:,} {noun}s"
    if not one.panel.are_voters:
        return f"{agreeing} push that way."
    uneven = f", with {agreement[0]:.0%} of the weight" if np.ptp(_weights(one)) else ""
    return f"{agreeing} agree{uneven}."


def _by_member(one: "Explanation", every_member: bool) -> Section:
    groups = member_groups(one, every_member)
    base, total = _facing(one, one.base[0]), _facing(one, one.total[0])
    write = alike([base, total, *(group.part for group in groups)])
    table = [["", "says", "weight", "adds"]]
    table += [[one.panel.base_name, "", "", write(base)]] if base else []
    for name, says, weight, part in groups:
        table.append([name, says, "" if weight is None else f"{weight:.3f}", write(part)])
    table.append(["total", "", "", write(total)])
    used = [at for at in range(4) if any(row[at] for row in table[1:])]
    heading = f"What the {one.panel.noun}s add to {subject(one)}:"
    return Section(heading, [[row[at] for at in used] for row in table])


def _by_column(one: "Explanation") -> list[Section]:
    panel, where = one.panel, ""
    if isinstance(panel, Named):
        # The whole has no Shapley values, but its leading sum of trees has.
        sizes = np.abs(one.parts[0, :, one.focus(0)]) if one.weights is None else one.weights
        members = {at: panel.member(at) for at in np.argsort(-sizes, kind="stable").tolist()}
        sums = [at for at, m in members.items() if hasattr(m, "trees_") and panel_of(m).is_tree_sum]
        if not sums:
            return []
        one, where = one.inside(sums[0]), f" in the member {one.members[sums[0]]}"
    trees = one.panel.trees
    if trees is None or len(trees.trees.nodes) > _MOST_NODES or one.contributions is None:
        return []
    values = list(one.row_values().items())
    parts, base = _facing(one, one.contributions.values[0]), _facing(one, one.contributions.base)
    order = np.argsort(-np.abs(parts), kind="stable")
    shown, rest = np.split(order, [_MOST_COLUMNS + (len(order) == _MOST_COLUMNS + 1)])
    write = alike([base, base + parts.sum(), *parts])
    table = [["", "value", "adds"], ["an average row", "", write(base)]]
    table += [[values[c][0], _short(values[c][1]), write(parts[c])] for c in shown]
    table += [[f"{len(rest):,} other columns", "", write(parts[rest].sum())]] if len(rest) else []
    table.append(["total", "", write(base + parts.sum())])
    return [Section(f"What the columns add to {subject(one)}{where}:", table)]


def _path(one: "Explanation", member: int) -> Section:
    path = one.path(member)
    table = [[step.column, _short(step.value), step.condition] for step in path.steps]
    if len(table) > _MOST_STEPS:
        table[_MOST_STEPS - 1 : -1] = [[f"{len(table) - _MOST_STEPS} more splits", "", ""]]
    where = "" if len(one.members) == 1 else f" in {one.members[member]}"
    return Section(f"The path{where}, which ends at {path.leaf}:", table)


def _short(value: Any) -> str:
    return clipped(spelt(value), 40)
