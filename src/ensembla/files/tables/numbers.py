"""The ways people write numbers."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from ensembla.files.tables.raw import blank_out

# In lower case. Among numbers or dates these mean "no value"; among words they are words.
MISSING_MARKS = frozenset({
    "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null",
    "none", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
    "#spill!", "#calc!", "#error!",
})  # fmt: skip

_GROUPED = r"[1-9]\d{0,2}((GROUP\d{2,3})*GROUP\d{3}|([ '’]\d{3})+)"
_NUMBER = rf"^[-+]?((\d+|{_GROUPED})(MARK\d*)?|MARK\d+)([eE][-+]?\d+)?$"
_GROUP_MARKS = {".": ",", ",": "."}
_PATTERNS = {
    mark: _NUMBER.replace("GROUP", f"[{group}]").replace("MARK", f"[{mark}]")
    for mark, group in _GROUP_MARKS.items()
}
_MEASURE = (
    r"^(?P<sign>[-+−]?)(?P<before>[$€£¥₹]?)\s?(?P<figure>[-+−]?[.,]?\d(?:[\d.,' ]*\d)?)"
    r"[\s\x{a0}\x{202f}]?(?P<after>(?:[%$€£¥₹°\pL][\pL/²³]{0,7})?)$"
)
_SAMPLE = 64
# Arrow compiles a pattern anew at each call, which in a wide table costs more than the matching.
_IS_WHOLE, _HAS_POINT, _HAS_COMMA = (
    re.compile(pattern, re.ASCII).match for pattern in (r"-?\d+$", _PATTERNS["."], _PATTERNS[","])
)
_USUAL_MARKS = frozenset({"NA", "?", "NaN", "nan", "NULL", "null", "N/A", "#N/A"})


def read_plain(text: pa.Array) -> pa.Array | None:
    """The numbers, if they are all spelt as programs write them and can mean nothing else.

    This is the fast path: one cast, without a look at each distinct value.
    """
    sample = [cell for cell in text[:_SAMPLE].to_pylist() if cell and cell not in _USUAL_MARKS]
    is_whole = all(map(_IS_WHOLE, sample))
    if not is_whole and (not all(map(_HAS_POINT, sample[:8])) or all(map(_HAS_COMMA, sample))):
        return None  # not numbers, or 1.234 and its like
    text = blank_out(text, pc.is_in(text, _usual_marks()))
    try:
        numbers = text.cast(pa.float64())
        if text.null_count == len(text) or pc.is_finite(numbers).false_count:
            return None
        return text.cast(pa.int64()) if is_whole else numbers
    except pa.ArrowInvalid:
        return None


@cache
def _usual_marks() -> pa.Array:
    return pa.array(list(_USUAL_MARKS), pa.large_string())


def read_spelt(text: pa.Array) -> dict[str, pa.Array]:
    """For each decimal mark, the numbers that ``text`` stands for; null where it is not one."""
    text = _tidy(text)
    readings = {}
    for mark, group in _GROUP_MARKS.items():
        figures = pc.if_else(matches(text, mark), text, None)
        figures = pc.replace_substring_regex(figures, f"^[+]|[ '’{group}]", "")
        figures = pc.replace_substring(figures, mark, ".")
        try:
            readings[mark] = figures.cast(pa.int64())
        except pa.ArrowInvalid:
            numbers = figures.cast(pa.float64())
            readings[mark] = pc.if_else(pc.is_finite(numbers), numbers, None)
    return readings


def matches(text: pa.Array, mark: str) -> pa.Array:
    return pc.match_substring_regex(text, _PATTERNS[mark])


def is_number(text: pa.Array) -> pa.Array:
    text = _tidy(text)
    return pc.or_(matches(text, "."), matches(text, ","))


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """``$5`` and ``5 kg`` as figures and units. Other text stays as it is, with a null unit."""
    parts = pc.extract_regex(text, _MEASURE)
    sign, before, figure, after = parts.flatten()
    nothing = pa.scalar("", text.type)
    units = pc.binary_join_element_wise(before, after, nothing)
    has_unit = pc.not_equal(units, nothing).fill_null(False)
    figures = pc.binary_join_element_wise(sign, figure, nothing)
    return pc.if_else(has_unit, figures, text), pc.if_else(has_unit, units, None)


def _tidy(text: pa.Array) -> pa.Array:
    """Full-width digits, no-break spaces, typeset minus signs and accountants' negatives."""
    if pc.string_is_ascii(text).false_count:
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    return pc.replace_substring_regex(text, r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2")
