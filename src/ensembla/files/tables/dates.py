"""The ways people write dates and times. Times with an offset are moved to UTC."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TIMESTAMP = pa.timestamp("us")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATES = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/.]\d{1,2}[-/.]\d{4}",
    r"\d{1,2}/\d{1,2}/\d\d",
    r"\d\d[-.]\d\d[-.]\d\d",
    r"\d{4}-(?:0[1-9]|1[0-2])",
    rf"{_DAY}[- /]?{_MONTH},?[- /]?\d\d(?:\d\d)?",
    rf"{_MONTH} (?:{_DAY},? )?\d{{4}}",
)
_CLOCK = (
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)?"
)
_OFFSET = r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_STAMP = rf"(?i)^{_WEEKDAY}(?P<date>{'|'.join(_DATES)})(?:(?:T|,? +){_CLOCK}{_OFFSET})?$"
_TIME = rf"(?i)^{_CLOCK}$"

# Formats of a date's parts once they are set apart by single spaces.
_EITHER_ORDER = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %Y", "%Y %m")
_FORMATS = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}
_EPOCH = datetime(1970, 1, 1)


def is_date(text: pa.Array) -> pa.Array:
    return pc.match_substring_regex(text, _STAMP)


def is_time(text: pa.Array) -> pa.Array:
    return pc.match_substring_regex(text, _TIME)


def read_iso(text: pa.Array) -> pa.Array | None:
    """The fast path, for a column that is all in the form 2024-03-01 12:30:00."""
    if pc.match_substring_regex(text.slice(0, 64), r"^\d{4}-\d\d-\d\d").false_count:
        return None
    for stamp in (TIMESTAMP, pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text.slice(0, 64).cast(stamp)  # a cast that fails is slow, so fail on a few
            return text.cast(stamp).cast(TIMESTAMP)
    return None


def read_spelt(text: pa.Array) -> dict[str, pa.Array]:
    """For each order of day and month, the moments that ``text`` stands for; null where none."""
    parts = pc.extract_regex(text, _STAMP)
    offset = 3600 * _figure(parts, "hours") + 60 * _figure(parts, "minutes")
    since_midnight = _clock(parts) - _micro(np.where(_says(parts, "sign", "-"), -offset, offset))
    days = pc.struct_field(parts, "date").dictionary_encode()
    spaced = [_spaced(day) for day in days.dictionary.to_pylist()]
    readings = {}
    for order, formats in _FORMATS.items():
        midnights = pa.array([_midnight(day, formats) for day in spaced], pa.int64())
        readings[order] = pc.add(midnights.take(days.indices), since_midnight).cast(TIMESTAMP)
    return readings


def read_times(text: pa.Array) -> pa.Array:
    parts = pc.extract_regex(text, _TIME)
    return pc.if_else(parts.is_valid(), _clock(parts), None).cast(pa.time64("us"))


def _spaced(date: str) -> str:
    parts = re.findall(r"(\d+)(?:st|nd|rd|th)?|([a-z]{3})[a-z]*", date.lower())
    return " ".join(figure or month for figure, month in parts)


def _midnight(spaced: str, formats: tuple[str, ...]) -> int | None:
    for each in (*formats, *_EITHER_ORDER):
        with suppress(ValueError):
            return (datetime.strptime(spaced, each) - _EPOCH) // timedelta(microseconds=1)
    return None


def _clock(parts: pa.StructArray) -> np.ndarray:
    hour = _figure(parts, "hour")
    hour = np.where(_says(parts, "half", "am"), hour % 12, hour)
    hour = np.where(_says(parts, "half", "pm"), hour % 12 + 12, hour)
    return _micro(3600 * hour + 60 * _figure(parts, "minute") + _figure(parts, "second"))


def _micro(seconds: np.ndarray) -> np.ndarray:
    return np.rint(seconds * 1e6).astype(np.int64)


def _figure(parts: pa.StructArray, name: str) -> np.ndarray:
    text = pc.utf8_lpad(pc.struct_field(parts, name).fill_null(""), 1, "0")
    return text.cast(pa.float64()).to_numpy()


def _says(parts: pa.StructArray, name: str, word: str) -> np.ndarray:
    text = pc.utf8_lower(pc.struct_field(parts, name).fill_null(""))
    return pc.equal(text, word).to_numpy(zero_copy_only=False)
