"""The ways in which an object becomes a dict of state, and is built from one again."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

import numpy as np

from ensembla.files.models.errors import require
from ensembla.inputs.column import KINDS, Column
from ensembla.inputs.limits import MAX_COLUMNS, MAX_LEVELS
from ensembla.inputs.schema import Schema

State = dict[str, Any]

# The private attributes that change what an estimator returns.
_KEPT_PRIVATE = frozenset({"_sklearn_output_config", "_strategy"})
# The automatic ensemble's training targets and predictions for them, which can outweigh the model.
_LEFT_OUT = frozenset({"held_out_"})


@dataclass(frozen=True)
class Kind:
    """A class that files may hold, imported from its `home` ("module.Class") only when one does.

    `check` runs before saving and after loading.
    """

    home: str
    check: Callable[[Any], None] = lambda built: None

    def describes(self, cls: type) -> bool:
        """Test for this very class; a subclass is foreign."""
        module, _, name = self.home.rpartition(".")
        return cls.__name__ == name and getattr(sys.modules.get(module), name, None) is cls

    def state_of(self, value: Any) -> State:
        """Return what is saved of an object."""
        self.check(value)
        return self._state(value)

    def build(self, state: State) -> Any:
        """Make an object from its state, and check it."""
        module, _, name = self.home.rpartition(".")
        built = self._build(getattr(import_module(module), name), state)
        self.check(built)
        return built

    def _state(self, value: Any) -> State:
        raise NotImplementedError

    def _build(self, cls: Any, state: State) -> Any:
        raise NotImplementedError


class Record(Kind):
    """A dataclass or named tuple, saved as its fields."""

    def _state(self, value: Any) -> State:
        names = getattr(value, "_fields", None) or [field.name for field in fields(value)]
        return {name: getattr(value, name) for name in names}

    def _build(self, cls: Any, state: State) -> Any:
        return cls(**state)


class Estimator(Kind):
    """Saved as its parameters and public attributes. A parameter that a file lacks has its default.

    An attribute never hides a method or property, so a file cannot replace behaviour.
    """

    def _state(self, value: Any) -> State:
        cls: Any = type(value)
        return {name: item for name, item in vars(value).items() if _is_state(cls, name)}

    def _build(self, cls: Any, state: State) -> Any:
        built = cls(**{name: state[name] for name in _parameters(cls) if name in state})
        vars(built).update({name: item for name, item in state.items() if _is_state(cls, name)})
        return built


class SchemaKind(Kind):
    """Saved as a list of names and a list of the few columns that are not plain numbers."""

    def _state(self, value: Schema) -> State:
        special = [
            [position, column.kind, list(column.levels), list(column.anchors)]
            for position, column in enumerate(value.columns)
            if column.kind != "number" or column.anchors
        ]
        return {"named": value.named, "names": value.names, "special": special}

    def _build(self, cls: Any, state: State) -> Schema:
        names = state["names"]
        require(0 < len(names) <= MAX_COLUMNS, "the number of columns is out of range")
        sound = set(map(type, names)) == {str} and len(set(names)) == len(names)
        require(sound and type(names) is list, "columns have no names of their own")
        columns, n_levels = list(map(Column, names)), np.zeros(len(names), np.int64)
        for position, kind, levels, anchors in state["special"]:
            require(position >= 0 and kind in KINDS, "a column is of an unknown kind")
            _check_levels(kind, levels, anchors)
            columns[position] = Column(names[position], kind, tuple(levels), tuple(anchors))
            n_levels[position] = len(levels)
        schema = Schema(tuple(columns), bool(state["named"]))
        # Fills two cached properties, which would each take another pass over a wide table.
        vars(schema).update(names=names, n_levels=n_levels)
        return schema


def _check_levels(kind: str, levels: list[Any], anchors: list[int]) -> None:
    most = MAX_LEVELS if kind == "category" else 0
    plain = all(isinstance(level, str | int | float) for level in levels)
    require(plain and len(set(levels)) == len(levels) <= most, "a column has impossible levels")
    ordered = all(type(anchor) is int for anchor in anchors) and anchors == sorted(anchors)
    require(ordered and (kind == "number" or not anchors), "a column has impossible anchors")


@cache
def _parameters(cls: Any) -> frozenset[str]:
    variable = Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL
    return frozenset(n for n, p in signature(cls).parameters.items() if p.kind not in variable)


def _is_state(cls: Any, name: str) -> bool:
    if name in _parameters(cls) or name in _KEPT_PRIVATE:
        return True
    return not (name.startswith("_") or hasattr(cls, name) or name in _LEFT_OUT)
