"""Deciding when two spellings are the same category."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_STRAY_SHARE = 0.01
_TYPESET = str.maketrans("‘’“”‐–—−", "''\"\"----")


def fold(level: str) -> str:
    """The same text for spellings that differ in case, spacing, a last full stop or ``.0``."""
    plain = " ".join(_as_typed(level).casefold().split())
    if plain[-1:] in ("0", "."):
        return re.sub(r"^([-+]?\d+)\.0*$|(?<=\w\w)\.$", r"\1", plain)
    return plain


def _as_typed(level: str) -> str:
    """Undo what word processors and input methods do: curly quotes, dashes, wide letters."""
    return level if level.isascii() else unicodedata.normalize("NFKC", level).translate(_TYPESET)


def merge_spellings(text: pa.Array) -> tuple[pa.DictionaryArray, dict[str, str]]:
    """``text`` with each category in its commonest spelling, and the spellings so replaced."""
    tally = pc.value_counts(text.drop_null())
    counts = dict(zip(*(field.to_pylist() for field in tally.flatten()), strict=True))
    alike = defaultdict(list)
    for level in counts:
        alike[fold(level)].append(level)
    merged = {}
    for spellings in alike.values():
        if len(spellings) > 1:
            usual, *others = sorted(spellings, key=lambda level: (-counts[level], level))
            is_stray = len(others) == 1 and counts[others[0]] <= _STRAY_SHARE * counts[usual]
            if is_stray or not _case_matters(spellings):
                merged.update(dict.fromkeys(others, usual))
    if not merged:
        return text.dictionary_encode(), merged
    spelt = pa.array([merged.get(level, level) for level in counts], text.type)
    return spelt.take(pc.index_in(text, tally.field("values"))).dictionary_encode(), merged


def _case_matters(spellings: list[str]) -> bool:
    """Whether these look like codes (``Aa`` and ``aa``, ``hid`` and ``hId``), not like one word."""
    forms = {_as_typed(level).rstrip(".0") for level in spellings}
    word = fold(spellings[0])
    if len(forms) == 1 or len(word) > 4 or word in ("no", "ok"):
        return False
    return len(word) < 3 or not all(
        form in (form.lower(), form.upper(), form.title()) for form in forms
    )


class LevelMatcher:
    """Maps cells to the levels that a model knows, which need not be text."""

    def __init__(self, levels: Sequence[Any]) -> None:
        self._exact = {str(level): code for code, level in enumerate(levels)}
        self._loose = [self._index(key) for key in (fold, _fold_code)] if levels else []

    def _index(self, key: Callable[[str], str]) -> tuple[Callable[[str], str], dict[str, int]]:
        codes = defaultdict(list)
        for level, code in self._exact.items():
            codes[key(level)].append(code)
        return key, {folded: found[0] for folded, found in codes.items() if len(found) == 1}

    def codes(self, values: pa.Array) -> pa.Array:
        """Each value's position among the levels, or null."""
        encoded = values.dictionary_encode()
        codes = [self._code(str(value)) for value in encoded.dictionary.to_pylist()]
        return pa.array(codes, pa.int32()).take(encoded.indices)

    def _code(self, value: str) -> int | None:
        if value in self._exact:
            return self._exact[value]
        for key, codes in self._loose:
            if (folded := key(value)) in codes:
                return codes[folded]
        return None


def _fold_code(level: str) -> str:
    """As ``fold``, and blind to what a spreadsheet does to codes: 02134 and 2134, +1 and 1."""
    return re.sub(r"^\+?0*(?=\d+$)", "", fold(level))
