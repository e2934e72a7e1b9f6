"""Finding columns by name or position."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_LISTED = 12


def fold_name(name: str) -> str:
    """The same text for names that differ only in case, spaces, underscores or dots."""
    return re.sub(r"[\s_.]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def default_name(position: int) -> str:
    return f"column{position + 1}"


class ColumnFinder:
    """Looks names up in a header: exactly, or failing that by ``fold_name``."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._folded: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self._folded[fold_name(name)].append(position)

    def named(self, name: str) -> int | None:
        alike = self._folded.get(fold_name(name), [])
        found = [position for position in alike if self._names[position] == name] or alike
        if len(found) > 1:
            raise ValueError(
                f"Columns {found[0] + 1} and {found[1] + 1} are both called {name!r}. Rename one."
            )
        return found[0] if found else None

    def given(self, name: str, option: str) -> int:
        """The column a user means by ``name``: a name, a position from 1, or ``last``."""
        found = self.named(name)
        if found is not None:
            return found
        if name == "last":
            return len(self._names) - 1
        if name.isdecimal() and 1 <= int(name) <= len(self._names):
            return int(name) - 1
        raise ValueError(f"{option}: there is no column {name!r}. {advice(name, self._names)}")


def advice(name: str, names: Sequence[str], them: str = "The columns") -> str:
    """A sentence with the nearest of ``names``, or the names themselves if none is near."""
    if len(names) > 1 and all(each == default_name(at) for at, each in enumerate(names)):
        return (
            f"The file seems to have no header; its columns go by position, 1 to {len(names)}. "
            "If the first row does hold names, pass --header."
        )
    folded = {fold_name(each): each for each in names}
    if nearest := difflib.get_close_matches(fold_name(name), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"{them} are {listing(names)}."


def listing(values: Sequence[object], most: int = _LISTED) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:60]}...")
