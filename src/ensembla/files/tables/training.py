"""Reading a whole table for ``fit``."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables import kinds
from ensembla.files.tables.kinds import ReadColumn
from ensembla.files.tables.matching import Recipe, read_weights
from ensembla.files.tables.names import ColumnFinder, default_name
from ensembla.files.tables.opening import open_table
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.parsing import CellParser
from ensembla.files.tables.raw import Batch, Cells, RawTable
from ensembla.files.tables.target import Target, check_marks, check_variety, read_target
from ensembla.runtime.text import counted
from ensembla.runtime.threads import run_tasks, thread_count

_ROWS_WORTH_THREADS = 20_000


@dataclass(frozen=True)
class Roles:
    """What the user has said about columns, each by name or position."""

    target: str
    task: str | None = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    drop: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    number: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TrainingTable:
    X: pa.Table
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None
    target: Target
    columns: list[ReadColumn]
    rows_without_target: int
    recipe: Recipe
    notes: list[str]


def read_training_table(source: str | Path, roles: Roles, options: ReadOptions) -> TrainingTable:
    named = [roles.target, roles.weight, roles.group, roles.time, *roles.drop]
    with open_table(source, options, [name for name in named if name]) as table:
        return TrainingReader(table, roles).read()


class TrainingReader:
    """Gives each column of a table its role and its meaning."""

    def __init__(self, table: RawTable, roles: Roles) -> None:
        self._table, self._task = table, roles.task
        self._parser = CellParser(table, {}, may_be_text=True)
        find = ColumnFinder(table.names).given
        self._drop = {find(name, "--drop") for name in roles.drop}
        self._text = {find(name, "--text") for name in roles.text}
        self._number = {find(name, "--number") for name in roles.number}
        self._roles = {
            role: find(name, f"--{role}")
            for role in ("target", "weight", "group", "time")
            if (name := getattr(roles, role)) is not None
        }
        self._check_roles()
        self._batch: Batch = table.whole()
        self._keep = np.ones(len(self._batch.rows), dtype=bool)

    def read(self) -> TrainingTable:
        target = self._read_target()
        absent = int((~target.is_present).sum())
        notes = [f"Left out {counted(absent, 'row')} without a target."] if absent else []
        self._keep, y, weights = target.is_present.copy(), target.values, None
        if "weight" in self._roles:
            weights = read_weights(self._cells(self._roles["weight"]), self._parser)
            if not weights.any():
                raise ValueError("--weight is 0 in every row. Name another column.")
            if zeros := int((weights == 0).sum()):
                notes.append(f"Left out {counted(zeros, 'row')} of weight 0.")
            self._keep[self._keep] = weights > 0
            y, weights = y[weights > 0], weights[weights > 0]
        check_variety(target, y)
        columns = self._read_columns()
        if target.task == "classification" and self._roles["target"] not in self._text:
            numeric = (self._cells(at) for at, each in columns.items() if each.kind == "number")
            check_marks(self._cells(self._roles["target"]), numeric)
        return TrainingTable(
            X=_features(list(columns.values())),
            y=y,
            weights=weights,
            groups=self._read_groups(),
            times=self._read_times(),
            target=target,
            columns=[each for at, each in columns.items() if not self._is_padding(at, each)],
            rows_without_target=absent,
            recipe=self._recipe(target, list(columns.values())),
            notes=[*self._table.notes, *notes],
        )

    def _check_roles(self) -> None:
        target, names = self._roles["target"], self._table.names
        others = {at: f"--{role}" for role, at in self._roles.items() if role != "target"}
        if option := {**others, **dict.fromkeys(self._drop, "--drop")}.get(target):
            raise ValueError(f"{names[target]!r} is both --target and {option}. Choose one.")
        if both := self._text & self._number:
            raise ValueError(f"{names[min(both)]!r} is both --text and --number. Choose one.")
        seen: dict[str, int] = {}
        for at, name in enumerate(names):
            if seen.setdefault(name, at) != at:
                raise ValueError(
                    f"Columns {seen[name] + 1} and {at + 1} are both called {name!r}. Rename one."
                )

    def _cells(self, position: int) -> Cells:
        return self._parser.without_missing(self._batch.cells(position).filter(self._keep))

    def _read_target(self) -> Target:
        at = self._roles["target"]
        task = self._task or ("regression" if at in self._number else None)
        return read_target(
            self._cells(at), self._parser, self._table.is_typed, task, at in self._text
        )

    def _read_columns(self) -> dict[int, ReadColumn]:
        positions = [at for at in range(len(self._table.names)) if at != self._roles["target"]]
        threads = thread_count(None) if len(self._keep) >= _ROWS_WORTH_THREADS else 1
        return dict(zip(positions, run_tasks(self._read_feature, positions, threads), strict=True))

    def _read_feature(self, position: int) -> ReadColumn:
        name = self._table.names[position]
        for role in ("weight", "group"):
            if self._roles.get(role) == position:
                return ReadColumn(name, role, None)
        if position in self._drop:
            return ReadColumn(name, "left out", None, "as asked")
        column = self._read_column(position)
        if position not in self._text | self._number:
            column = kinds.without_useless(column)
        kinds.check_levels(column)
        return column

    def _read_column(self, position: int) -> ReadColumn:
        cells = self._cells(position)
        if position in self._text:
            return kinds.read_category(cells, as_written=True)
        if position in self._number and cells.is_text:
            return ReadColumn(cells.name, "number", self._parser.numbers(cells))
        return kinds.read_column(cells, self._parser, self._table.is_typed)

    def _read_groups(self) -> np.ndarray | None:
        if (position := self._roles.get("group")) is None:
            return None
        cells = self._cells(position)
        groups = kinds.read_category(cells, as_written=position in self._text).values
        assert groups is not None
        cells.require_all(groups, "--group")
        return groups.indices.to_numpy()

    def _read_times(self) -> np.ndarray | None:
        if (position := self._roles.get("time")) is None:
            return None
        column = self._read_column(position)
        if column.kind == "category" or column.values is None:
            raise ValueError(
                f"--time needs dates or numbers, but {column.name!r} holds text. Write dates as "
                f"2024-03-01, or pass --number {shlex.quote(column.name)} if it holds numbers."
            )
        self._cells(position).require_all(column.values, "--time")
        return pc.rank(column.values, tiebreaker="dense").to_numpy()

    def _is_padding(self, position: int, column: ReadColumn) -> bool:
        return column.remark == "empty" and column.name == default_name(position)

    def _recipe(self, target: Target, columns: list[ReadColumn]) -> Recipe:
        units = {each.name: each.unit for each in columns} | {target.name: target.unit}
        return Recipe(
            target=target.name,
            columns=self._table.names,
            has_header=self._table.has_header,
            missing=list(self._table.options.missing),
            units={name: unit for name, unit in units.items() if unit},
            habits=self._parser.habits(),
        )


def _features(columns: list[ReadColumn]) -> pa.Table:
    used = {column.name: column.values for column in columns if column.values is not None}
    if not used:
        reasons = "".join(f" {each.name!r}: {each.remark or each.kind}." for each in columns[:3])
        raise ValueError(
            f"No column is left to learn from besides the target.{reasons} Add one, or name "
            "the file's separator with --separator."
        )
    return pa.table(used)
