"""Checks of estimators' parameters. Each returns the value, or raises an error that names it."""

from collections.abc import Collection
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value."""

    def __init__(self, name: str, expected: str = "", value: Any = None) -> None:
        # Unpickling, as from a worker process, passes the finished message alone.
        message = f"The {name!r} parameter must be {expected}; got {value!r}." if expected else name
        super().__init__(message)


def is_whole(value: Any) -> bool:
    """Test for an integer that is not a boolean."""
    return isinstance(value, int | Integral) and not isinstance(value, bool)


def whole_number(name: str, value: Any, least: int) -> int:
    """Require an integer of at least `least`."""
    if not is_whole(value) or value < least:
        raise ParameterError(name, f"a whole number of at least {least}", value)
    return int(value)


def real_number(name: str, value: Any, low: float, high: float = inf, ends: str = "[]") -> float:
    """Require a finite number in a range; `ends` such as "(]" says which ends belong to it."""
    if isinstance(value, float | Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below and abs(number) < inf:
            return number
    raise ParameterError(name, f"a finite number in {ends[0]}{low}, {high}{ends[1]}", value)


def one_of(name: str, value: Any, choices: Collection[str | None]) -> Any:
    """Require one of a few words."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ParameterError(name, f"one of {', '.join(map(repr, choices))}", value)
    return value


def flag(name: str, value: Any) -> bool:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ParameterError(name, "True or False", value)
    return bool(value)


def count_or_share(name: str, value: Any, total: int, least: int = 1, up: bool = False) -> int:
    """Resolve a count, or a share in (0, 1] of `total`, rounded down unless `up`."""
    if is_whole(value):
        return whole_number(name, value, least)
    share = real_number(name, value, 0, 1, "(]") * total
    return max(least, int(np.ceil(share) if up else share))


def columns_per_split(max_features: Any, n_columns: int) -> int:
    """Resolve a tree's `max_features`."""
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        rules = {"sqrt": np.sqrt, "log2": np.log2}
        return max(1, int(rules[one_of("max_features", max_features, rules)](n_columns)))
    return min(n_columns, count_or_share("max_features", max_features, n_columns))


class DrawnSeeds(tuple[int, ...]):
    """As a `random_state`: the seeds of some members of a larger ensemble."""


def draw_seeds(random_state: Any, count: int) -> np.ndarray:
    """Draw one seed per member up front; the first seeds do not depend on `count`."""
    if isinstance(random_state, DrawnSeeds):
        return np.array(random_state[:count], np.int64)
    if is_whole(random_state) and random_state >= 0:
        root = int(random_state)
    elif isinstance(random_state, np.random.Generator):
        root = int(random_state.integers(2**31))
    elif random_state is None or isinstance(random_state, np.random.RandomState):
        # As in scikit-learn, None follows `np.random.seed`.
        root = int((random_state or np.random).randint(2**31))
    else:
        raise ParameterError(
            "random_state", "None, a seed of 0 or more, or a generator", random_state
        )
    return (np.random.SeedSequence(root).generate_state(count) >> 1).astype(np.int64)


def size_limits(model: Any) -> tuple[int | None, int | None]:
    """Check a model's `max_leaf_nodes` and `max_depth`; None is no limit."""
    leaves, depth = model.max_leaf_nodes, model.max_depth
    return (
        None if leaves is None else whole_number("max_leaf_nodes", leaves, 2),
        None if depth is None else whole_number("max_depth", depth, 1),
    )
