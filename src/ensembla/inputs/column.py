"""One column of the schema: what it holds, and how its values become floats."""

import datetime as dt
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from math import nan
from typing import Any

import numpy as np

from ensembla.inputs.limits import MAX_LEVELS
from ensembla.inputs.values import Coded, Values, as_coded, is_missing, kind_of

KINDS = ("number", "boolean", "category", "datetime", "duration", "time")
LARGEST_EXACT_INTEGER = 2**53

_ARRAY_KINDS = {"b": "boolean", "M": "datetime", "m": "duration"}
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_PLAIN_WORDS = {
    "number": "numbers",
    "boolean": "true or false",
    "category": "text",
    "datetime": "dates",
    "duration": "durations",
    "time": "times of day",
}


@dataclass(frozen=True)
class Column:
    """A column as seen in `fit`.

    Numbers encode as themselves, booleans as 0 and 1, dates as seconds since 1970 (UTC), durations
    and times of day as seconds, and categories as their position in the sorted `levels`. Missing
    values and unseen levels encode as NaN. Integers that a float cannot tell apart are listed in
    `anchors`, and such a column encodes as the position of the nearest anchor.
    """

    name: str
    kind: str = "number"
    levels: tuple[Any, ...] = ()
    anchors: tuple[int, ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether numbers pass through unchanged."""
        return self.kind in ("number", "boolean") and not self.anchors

    @cached_property
    def _level_codes(self) -> dict[Any, float]:
        return {level: float(code) for code, level in enumerate(self.levels)}

    def encode(self, values: Values) -> np.ndarray:
        """Encode a whole column."""
        if isinstance(values, np.ndarray):
            if self.is_plain and values.dtype.kind in "biuf":
                return values
            if values.dtype.kind in "mM" and _ARRAY_KINDS[values.dtype.kind] == self.kind:
                return _seconds(values)
        coded = as_coded(values)
        known = self._level_codes
        encoded = [known[v] if v in known else self.encode_value(v) for v in coded.distinct]
        return np.array([*encoded, nan]).take(coded.codes)

    def encode_value(self, value: Any) -> float:
        """Encode one value."""
        if self.kind == "category":
            code = self._level_codes.get(value)
            return self._encode_new_level(value) if code is None else code
        if type(value) in (float, int) and self.kind == "number" and not self.anchors:
            return float(value)
        if is_missing(value):
            return nan
        kind = kind_of(value)
        if kind in ("number", "boolean") and self.kind in ("number", "boolean"):
            return self._nearest_anchor(value) if self.anchors else float(value)
        if kind != self.kind:
            raise self._mismatch(value, self.kind)
        return _value_in_seconds(value)

    def decode(self, number: float) -> Any:
        """Return what an encoded value or threshold stands for, in the user's own terms."""
        if not np.isfinite(number):
            return None if np.isnan(number) else float(number)
        if self.kind == "category" or self.anchors:
            known = self.levels or self.anchors
            return known[min(max(int(number), 0), len(known) - 1)]
        if self.is_plain:
            return float(number)
        elapsed = dt.timedelta(seconds=float(number))
        moment = (_EPOCH + elapsed).replace(tzinfo=None)
        return {"datetime": moment, "duration": elapsed, "time": moment.time()}[self.kind]

    def _encode_new_level(self, value: Any) -> float:
        if is_missing(value) or not self.levels:
            return nan
        level = _as_level(value)
        if isinstance(level, str) != isinstance(self.levels[0], str):
            raise self._mismatch(value, kind_of(self.levels[0]) or "category")
        return self._level_codes.get(level, nan)

    def _nearest_anchor(self, value: Any) -> float:
        if abs(value) == np.inf:
            return float(value)
        value = int(value)
        above = min(bisect_left(self.anchors, value), len(self.anchors) - 1)
        below = max(above - 1, 0)
        return float(below if 2 * value <= self.anchors[below] + self.anchors[above] else above)

    def _mismatch(self, value: Any, expected: str) -> ValueError:
        return ValueError(
            f"Column {self.name!r} held {_PLAIN_WORDS[expected]} in fit, but now holds {value!r}. "
            "Give it the same type as in fit."
        )


def infer_column(name: str, values: Values, as_category: bool | None) -> Column:
    """Describe a column. Text is always a category; `as_category` None follows its type."""
    if isinstance(values, np.ndarray) and not as_category:
        kind = _ARRAY_KINDS.get(values.dtype.kind, "number")
        huge = values.dtype.kind in "iu" and has_huge_values(values)
        return Column(name, kind, anchors=_anchors(np.unique(values).tolist()) if huge else ())
    coded = as_coded(values)
    present = _present_values(coded)
    if as_category or (as_category is None and coded.declared_category):
        return _category(name, present)
    examples = {"category" if type(value) is str else kind_of(value): value for value in present}
    if None in examples:
        raise TypeError(
            f"Column {name!r} holds {examples[None]!r}, but each argument must be a string, "
            "a number or a date."
        )
    if len(examples) > 1 and set(examples) != {"number", "boolean"}:
        first, second, *_ = examples.values()
        raise ValueError(
            f"Column {name!r} mixes values such as {first!r} and {second!r}. "
            "Convert it to numbers, or to text if it is a category."
        )
    if "category" in examples:
        return _category(name, present)
    kind = str(next(iter(examples))) if len(examples) == 1 else "number"
    integers = kind == "number" and all(isinstance(v, int | np.integer) for v in present)
    return Column(name, kind, anchors=_anchors(sorted(map(int, present))) if integers else ())


def has_huge_values(numbers: np.ndarray) -> bool:
    """Test whether an array may hold integers that float64 rounds."""
    if numbers.dtype.itemsize < 8:
        return False
    low, high = np.fmin.reduce(numbers, axis=None), np.fmax.reduce(numbers, axis=None)
    return max(-float(low), float(high)) >= LARGEST_EXACT_INTEGER


def _present_values(coded: Coded) -> list[Any]:
    distinct = coded.distinct
    if coded.declared_category:
        used = np.zeros(len(distinct) + 1, dtype=bool)
        used[coded.codes] = True
        distinct = list(compress(distinct, used.tolist()))
    return [value for value in distinct if type(value) is str or not is_missing(value)]


def _as_level(value: Any) -> Any:
    """Keep text and numbers as they are; any other level, such as an interval, is its text."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    return value if isinstance(value, str | int | float) else str(value)


def _category(name: str, present: list[Any]) -> Column:
    if len(present) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(present):,} different values, past the limit of "
            f"{MAX_LEVELS:,} for a category. If it is an identifier, leave it out."
        )
    levels = {value if type(value) is str else _as_level(value) for value in present}
    with suppress(TypeError):
        return Column(name, "category", tuple(sorted(levels)))
    return Column(name, "category", tuple(sorted(levels, key=repr)))


def _anchors(integers: list[int]) -> tuple[int, ...]:
    return tuple(integers) if len(set(map(float, integers))) < len(integers) else ()


def _seconds(moments: np.ndarray) -> np.ndarray:
    microseconds = moments.astype(f"{moments.dtype.kind}8[us]")
    return np.where(np.isnat(microseconds), nan, microseconds.view(np.int64) / 1e6)


def _value_in_seconds(value: Any) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_seconds(np.array([value]))[0])
    if isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value)
    elif isinstance(value, dt.date) and not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    if isinstance(value, dt.datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=dt.UTC)) - _EPOCH
    return float(value // dt.timedelta(microseconds=1)) / 1e6
