"""Reading cells as numbers, dates, times or booleans, once it is known which they are.

``1,234`` and ``01/02/2024`` each have two readings. The choice is made by the user's option, else
by values elsewhere in the file that have only one, else by the file the model was trained on.
Failing all three, the user is asked.
"""

import shlex
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables import dates, numbers
from ensembla.files.tables.raw import Cells, RawTable, blank_out

_TRUE = ("true", "t", "yes", "y", "1", "1.0")
_FALSE = ("false", "f", "no", "n", "0", "0.0")


@dataclass(frozen=True)
class _Convention:
    option: str
    noun: str
    fits: Callable[[pa.Array], pa.Array]
    read: Callable[[pa.Array], dict[str, pa.Array]]


_DECIMAL = _Convention("decimal", "a number", numbers.is_number, numbers.read_spelt)
_DATE_ORDER = _Convention("dates", "a date", dates.is_date, dates.read_spelt)


class CellParser:
    """Parses the columns of one table. With ``may_be_text``, messages offer ``--text``."""

    def __init__(
        self, table: RawTable, habits: Mapping[str, str | None], may_be_text: bool
    ) -> None:
        self._table = table
        self._habits = habits
        self._may_be_text = may_be_text
        self._used: dict[str, set[str]] = {"decimal": set(), "dates": set()}
        self._surveys: dict[str, set[str]] = {}
        self._survey_lock = threading.Lock()

    def habits(self) -> dict[str, str | None]:
        """The conventions that the file has turned out to follow."""
        settled = {option: min(used) for option, used in self._used.items() if len(used) == 1}
        return {**settled, "separator": self._table.separator}

    def without_missing(self, cells: Cells) -> Cells:
        """``cells`` with the values that the user has named as missing made null."""
        words = self._table.options.missing
        if not words:
            return cells
        if cells.is_text:
            is_missing = is_among(cells.values, [word.strip().lower() for word in words])
        elif pa.types.is_integer(cells.values.type) or pa.types.is_floating(cells.values.type):
            figures = numbers.read_spelt(pa.array(words))["."].cast(pa.float64(), safe=False)
            is_missing = pc.is_in(cells.values.cast(pa.float64(), safe=False), figures)
        else:
            return cells
        return Cells(cells.name, blank_out(cells.values, is_missing), cells.rows)

    def plain_numbers(self, cells: Cells) -> pa.Array | None:
        plain = numbers.read_plain(cells.values)
        if plain is not None and pa.types.is_floating(plain.type):
            if self._table.options.decimal == ",":
                return None
            self._used["decimal"].add(".")
        return plain

    def numbers(self, cells: Cells, unit: str | None = None) -> pa.Array:
        if (plain := self.plain_numbers(cells)) is not None:
            return plain
        distinct, codes = distinct_values(cells.values)
        if unit is not None:
            figures, units = numbers.split_units(distinct)
            distinct = pc.if_else(pc.equal(units, unit).fill_null(False), figures, distinct)
        return self._read(_DECIMAL, cells, distinct, codes)

    def dates(self, cells: Cells) -> pa.Array:
        iso = dates.read_iso(cells.values)
        if iso is not None:
            return iso
        return self._read(_DATE_ORDER, cells, *distinct_values(cells.values))

    def times(self, cells: Cells) -> pa.Array:
        distinct, codes = distinct_values(cells.values)
        return self._checked(cells, distinct, codes, dates.read_times(distinct), "a time of day")

    def booleans(self, cells: Cells) -> pa.Array:
        distinct, codes = distinct_values(cells.values)
        truths = pc.if_else(is_among(distinct, _TRUE + _FALSE), is_among(distinct, _TRUE), None)
        return self._checked(cells, distinct, codes, truths, "true or false")

    def _checked(
        self, cells: Cells, distinct: pa.Array, codes: pa.Array, parsed: pa.Array, noun: str
    ) -> pa.Array:
        if parsed.null_count == distinct.null_count:
            return parsed.take(codes)
        is_bad = pc.and_(distinct.is_valid(), parsed.is_null()).take(codes)
        row, value = cells.first(is_bad)
        remedies = [f"--missing {shlex.quote(value[:60])} to count it as missing"]
        if row in (1, cells.rows[-1]):
            remedies.append(f"--skip-row {row} if that row holds units or totals")
        if self._may_be_text:
            remedies.append(f"--text {shlex.quote(cells.name)} if the column holds categories")
        raise ValueError(
            f"{cells.cite(is_bad)}, where {noun} is expected. "
            f"Correct it, or pass {', or '.join(remedies)}."
        )

    def _read(
        self, convention: _Convention, cells: Cells, distinct: pa.Array, codes: pa.Array
    ) -> pa.Array:
        readings = convention.read(distinct)
        choice = getattr(self._table.options, convention.option)
        if choice is None:
            first, second = readings.values()
            if first.null_count != second.null_count or first.null_count > distinct.null_count:
                choice = min(readings, key=lambda each: readings[each].null_count)
            elif first.equals(second):
                return first.take(codes)
            else:
                choice = self._settle(convention, distinct)
        if choice is None:
            raise _ambiguous(convention, cells, readings, codes)
        self._used[convention.option].add(choice)
        return self._checked(cells, distinct, codes, readings[choice], convention.noun)

    def _settle(self, convention: _Convention, distinct: pa.Array) -> str | None:
        separator = self._table.separator
        only_points = convention is _DECIMAL and not pc.match_substring(distinct, ",").true_count
        if only_points and separator is None:
            # Numbers stored as such reach us with a point. Only text would keep a last zero.
            return None if pc.match_substring_regex(distinct, r"\.\d\d0$").true_count else "."
        with self._survey_lock:
            if convention.option not in self._surveys:
                self._surveys[convention.option] = self._survey(convention)
        proven = self._surveys[convention.option]
        if len(proven) == 1:
            return min(proven)
        # A file with another separator comes from another program, which has its own numbers.
        is_alike = convention is _DATE_ORDER or self._habits.get("separator") == separator
        if not proven and is_alike and (habit := self._habits.get(convention.option)):
            return habit
        return "." if only_points and separator != ";" else None

    def _survey(self, convention: _Convention) -> set[str]:
        """The choices that some column needs, in the first batch of rows that shows any."""
        proven: set[str] = set()
        for batch in self._table.batches():
            for position in range(len(batch.names)):
                cells = batch.cells(position)
                if not cells.is_text:
                    continue
                distinct, _ = distinct_values(cells.values)
                if convention.fits(distinct.slice(0, 64)).false_count:
                    continue
                whole = [
                    choice
                    for choice, parsed in convention.read(distinct).items()
                    if parsed.null_count == distinct.null_count
                ]
                proven.update(whole if len(whole) == 1 else ())
            if proven:
                break
        return proven


def distinct_values(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The distinct values, with marks such as ``?`` made null, and each cell's index into them."""
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    return blank_out(distinct, is_among(distinct, numbers.MISSING_MARKS)), encoded.indices


def is_among(text: pa.Array, words: Collection[str]) -> pa.Array:
    """Where ``text``, in lower case, is one of ``words``."""
    return pc.is_in(pc.utf8_lower(text), pa.array(list(words), text.type))


def _ambiguous(
    convention: _Convention, cells: Cells, readings: dict[str, pa.Array], codes: pa.Array
) -> ValueError:
    alike = [
        each.cast(pa.float64(), safe=False) if convention is _DECIMAL else each
        for each in readings.values()
    ]
    differs = pc.not_equal(*alike).take(codes)
    code = codes[pc.index(differs, True).as_py()].as_py()
    meanings = " or ".join(
        f"{str(parsed[code].as_py()).removesuffix(' 00:00:00')} "
        f"(--{convention.option} {choice if convention is _DATE_ORDER else repr(choice)})"
        for choice, parsed in readings.items()
    )
    return ValueError(f"{cells.cite(differs)}, which could be {meanings}. Pass one of the two.")
