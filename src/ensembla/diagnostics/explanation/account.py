"""`explain`, and what it returns."""

from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensembla.diagnostics.contributions import Contributions, measure_contributions, output_labels
from ensembla.diagnostics.explanation import wording
from ensembla.diagnostics.explanation.conditions import TreePath, WordedTree, value_of
from ensembla.diagnostics.panels import Named, Panel, panel_of
from ensembla.diagnostics.tree_sum import dense_rows
from ensembla.ensemble.training import count_rows, take
from ensembla.inputs.estimator import TableEstimator
from ensembla.inputs.parameters import is_whole, whole_number

_MOST_NUMBERS = 2**26
_ROWS_PRINTED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """How a model arrives at its answer for some rows. Print it, or read the arrays.

    `base + parts.sum(axis=1)` is `total`: the model's own result on the named `scale`.

    Attributes
    ----------
    prediction : what `predict` gives; shape (rows,).
    output : the probabilities, vote shares or value that go with it; (rows, classes or 1).
    members, weights : the members' names, and their shares of the say; None in a stack and in
        gradient boosting.
    member_outputs : what each member says; (rows, members, classes or 1). A round of gradient
        boosting says how far the scores should move.
    base, parts : what the result starts from, (rows, labels), and what each member adds to it,
        (rows, members, labels).
    labels : the class that each column of `base` and `parts` speaks for; [None] for a value.
    scale : "probability", "share of the vote", "log-odds", "log probability", "score", "value" or
        "logarithm of the value".
    """

    panel: Panel
    X: Any
    prediction: np.ndarray
    output: np.ndarray
    members: list[str]
    weights: np.ndarray | None
    member_outputs: np.ndarray
    base: np.ndarray
    parts: np.ndarray
    labels: list[Any]
    scale: str

    def __len__(self) -> int:
        return len(self.prediction)

    @property
    def total(self) -> np.ndarray:
        """The sum of the base and the parts; shape (rows, labels)."""
        return self.base + self.parts.sum(axis=1)

    @cached_property
    def votes(self) -> np.ndarray:
        """The class that each member favours, or its value; shape (rows, members)."""
        said, classes = self.member_outputs, self.panel.classes
        if classes is None:
            return said[:, :, 0]
        is_log_odds = said.shape[2] < len(classes)
        return classes[(said[:, :, 0] > 0) * 1 if is_log_odds else said.argmax(axis=2)]

    @property
    def agreement(self) -> np.ndarray | None:
        """For classes, the share of the members' weight that favours the prediction."""
        if self.panel.classes is None or not self.members:
            return None
        return np.average(self.votes == self.prediction[:, None], axis=1, weights=self.weights)

    @property
    def spread(self) -> np.ndarray | None:
        """For values that the members predict alone, their weighted standard deviation."""
        if self.panel.classes is not None or not self.panel.are_voters or not self.members:
            return None
        gaps = self.votes - np.average(self.votes, axis=1, weights=self.weights)[:, None]
        unit = np.abs(gaps).max() or 1.0
        return unit * np.sqrt(np.average((gaps / unit) ** 2, axis=1, weights=self.weights))

    @cached_property
    def contributions(self) -> Contributions | None:
        """The same `total` split by column, if the model is a sum of trees."""
        return measure_contributions(self.panel, self.X) if self.panel.is_tree_sum else None

    def path(self, member: int | str = 0, row: int = 0) -> TreePath:
        """Follow a row down a member that is a tree; in a round of many, the predicted class's."""
        position, trees = self.position_of(member), self.panel.trees
        if trees is None:
            inner = self.panel.member(position)
            if len(getattr(inner, "trees_", ())) != 1:
                raise ValueError(
                    f"Member {self.members[position]!r} is not one of ensembla's trees."
                )
            return self.inside(position).path(0, row)
        per_member = len(trees.trees) // len(self.members)
        position = position * per_member + self.focus(row) % per_member
        return WordedTree(self.panel, position).path(self._cells(row))

    def inside(self, member: int | str) -> "Explanation":
        """Explain the same rows by a member that is itself one of ensembla's models."""
        inner = self.panel.member(position := self.position_of(member))
        if not isinstance(inner, TableEstimator):
            raise ValueError(f"Member {self.members[position]!r} has no parts that can be shown.")
        return explain(inner, self.X)

    def row_values(self, row: int = 0) -> dict[str, Any]:
        """Return a row as a tree model read it; None is missing, or a level it does not know."""
        pairs = zip(self.panel.model.schema_.columns, self._cells(row), strict=True)
        return {column.name: value_of(column, cell) for column, cell in pairs}

    def position_of(self, member: int | str) -> int:
        """Look up a member by its name or position."""
        if member in self.members:
            return self.members.index(str(member))
        if is_whole(member) and 0 <= int(member) < len(self.members):
            return int(member)
        numbered = f"0 to {len(self.members) - 1}"
        known = ", ".join(self.members) if self.panel.noun == "member" else numbered
        raise ValueError(f"There is no member {member!r}; they are {known[:200]}.")

    def focus(self, row: int) -> int:
        """Return the column of `parts` that speaks for a row's predicted class, if one does."""
        predicted = self.prediction[[row]].tolist()[0]
        return self.labels.index(predicted) if len(self.labels) > 1 else 0

    def only(self, row: int) -> "Explanation":
        """Return the explanation of one row."""
        if len(self) == 1 and row in (0, -1):
            return self
        rows = np.arange(len(self))[[row]]
        names = "prediction", "output", "member_outputs", "base", "parts"
        arrays: dict[str, Any] = {name: getattr(self, name)[rows] for name in names}
        return replace(self, X=take(self.X, rows), **arrays)

    def text(self, row: int = 0, *, every_member: bool = False, member: Any = None) -> str:
        """Write out one row. A large ensemble is summarised, and shows the path in `member`."""
        return wording.as_text(wording.sections(self.only(row), every_member, member))

    def to_dict(self, row: int = 0, *, member: Any = None) -> dict[str, Any]:
        """Return one row's account, with every member, in plain values."""
        one = self.only(row)
        weights = [None] * len(one.members) if one.weights is None else one.weights.tolist()
        columns = one.members, one.votes[0].tolist(), weights, one.parts[0].tolist()
        keys = "name", "vote", "weight", "part"
        facts = "prediction", "output", "agreement", "spread", "base", "total"
        result = {name: _first(getattr(one, name)) for name in facts}
        result |= {"scale": one.scale, "labels": one.labels}
        result["members"] = [
            dict(zip(keys, each, strict=True)) for each in zip(*columns, strict=True)
        ]
        if (by_column := one.contributions) is not None:
            pairs = zip(one.row_values().items(), by_column.values[0].tolist(), strict=True)
            result["column_base"] = by_column.base.tolist()
            result["columns"] = [{"name": n, "value": v, "part": part} for (n, v), part in pairs]
        shown = wording.telling_tree(one) if member is None else one.position_of(member)
        if shown is not None and isinstance(one.panel, Named):
            result["inside"] = {"member": one.members[shown], **one.inside(shown).to_dict()}
        elif shown is not None:
            result["path"] = {"member": one.members[shown], **asdict(one.path(shown))}
        return result

    def plot(self, row: int = 0, ax: Any = None) -> Any:
        """Draw what the members add to one row's result; return the Matplotlib axes."""
        from ensembla.plots import bars

        one = self.only(row)
        groups = wording.member_groups(one, every_member=False)
        names = [group.name + f": {group.says}" * bool(group.says) for group in groups]
        return bars.ranked(ax, names, [g.part for g in groups], f"adds to {wording.subject(one)}")

    def __repr__(self) -> str:
        if len(self) == 1:
            return self.text()
        shown = [f"Row {row}. {self.text(row)}" for row in range(min(len(self), _ROWS_PRINTED))]
        more = [f"... and {len(self) - len(shown):,} more; see text(row)."]
        return "\n\n".join(shown + more * (len(self) > len(shown)))

    def _cells(self, row: int) -> np.ndarray:
        matrix = self.panel.model._encode(take(self.X, np.arange(len(self))[[row]]))
        return dense_rows(matrix, slice(1))[0]


def explain(model: Any, X: Any, *, target: int | None = None) -> Explanation:
    """Account for the prediction of any of ensembla's fitted models, for each row of `X`.

    `target` picks one of the targets of a tree or forest that has several.
    """
    panel = panel_of(model if target is None else _one_target(model, target))
    names, schema = panel.names, panel.model.schema_
    X = X if schema is None else schema.align(X, type(model).__name__)
    width = 1 if panel.classes is None else len(panel.classes)
    if not 0 < count_rows(X) <= (most := _MOST_NUMBERS // (width * max(1, len(names)))):
        raise ValueError(
            f"This model can explain 1 to {most:,} rows at once; got {count_rows(X):,}."
        )
    output, each = panel.outputs(X), list(panel.member_outputs(X))
    said = np.stack(each, axis=1) if each else np.empty((len(output), 0, width))
    base, parts = panel.account(X, said)
    classes = panel.classes
    return Explanation(
        panel,
        X,
        output[:, 0] if classes is None else classes[panel.decisions(X, output)],
        output,
        names,
        panel.weights,
        said,
        np.broadcast_to(base, (len(output), parts.shape[2])),
        parts,
        output_labels(classes, parts.shape[2]),
        panel.scale,
    )


def _one_target(model: Any, target: int) -> Any:
    count = getattr(model, "n_outputs_", 1)
    if count == 1 or not hasattr(model, "trees_") or whole_number("target", target, 0) >= count:
        raise ValueError(f"target={target!r} needs a tree or forest with more targets than that.")
    first, single, trees = sum(model._widths[:target]), copy(model), model.trees_
    values = trees.values[:, first : first + model._widths[target]]
    del single.n_outputs_
    single._adopt_outputs(model._classes_by_output[target : target + 1], 1)
    single._adopt_trees(replace(trees, values=values, splits=np.empty((0, 0))))
    return single


def _first(array: np.ndarray | None) -> Any:
    return None if array is None else array.tolist()[0]
