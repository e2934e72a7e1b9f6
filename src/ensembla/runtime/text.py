"""Words, numbers and columns as plain text."""

from collections.abc import Callable, Sequence
from math import floor, log10


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return indented lines whose cells stand in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def printable(line: str) -> str:
    """Names come from files, and must not move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def clipped(text: str, length: int) -> str:
    """Cut text down to a length, which counts the mark of the cut."""
    return text if len(text) <= length else f"{text[: length - 1]}…"


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(number: float, digits: int = 4) -> str:
    """Write a number with at least this many significant digits, and all of its whole part."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:z.{digits}g}"


def alike(numbers: Sequence[float], digits: int = 4) -> Callable[[float], str]:
    """Return a function that writes numbers like these with their decimal points in line."""
    largest = max(map(abs, numbers)) or 1.0
    if not 1e-4 <= largest < 1e15:
        return lambda number: f"{number: .{digits - 1}e}"
    # Shares get the same decimals as a 1 would.
    decimals = max(0, digits - 1 - (0 if 0.1 <= largest < 1 else floor(log10(largest))))
    width = len(f"{-largest:,.{decimals}f}")
    return lambda number: f"{number:z{width},.{decimals}f}"
