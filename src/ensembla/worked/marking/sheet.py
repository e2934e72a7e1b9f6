"""Reading a file of answers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ensembla.worked.marking.steps import Step, spelling
from ensembla.worked.problem.fields import written_number
from ensembla.worked.problem.reading import Key, fault, key_text, shown, suggestion

# 0.5 is taken as 0.50: a single decimal is far more often exact than rounded.
_FEWEST_DECIMALS = 2
_LARGEST = 10**300


@dataclass(frozen=True)
class Answer:
    """`decimals` is the stated precision; None for a fraction, a whole number or a name."""

    written: str
    value: Any
    decimals: int | None = None


def read_answers(given: Mapping[str, Any], steps: Sequence[Step]) -> dict[Key, Answer]:
    by_key = {step.key: step for step in steps}
    return {key: _answer(by_key[key], value) for key, value in _filled((), given, by_key)}


def _filled(key: Key, value: Any, steps: Mapping[Key, Step]) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, str) and not value.strip():
        return
    if key in steps:
        yield key, value
    elif isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _filled((*key, part), item, steps)
    else:
        raise _no_such_step(key, steps)


def _no_such_step(key: Key, steps: Mapping[Key, Step]) -> ValueError:
    for depth in range(len(key) + 1):
        known = list(
            dict.fromkeys(k[depth] for k in steps if k[:depth] == key[:depth] and k[depth:])
        )
        if depth == len(key) or key[depth] not in known:
            break
    if not known:
        return fault(key[:depth], "expected one value")
    if isinstance(known[0], int):
        return fault(key[:depth], f"expected a list of at most {len(known)}")
    if depth == len(key) or isinstance(key[depth], int):
        return fault(key[:depth], f"expected a table with keys such as {key_text((known[0],))}")
    return fault(
        key[: depth + 1], f"unknown key; {suggestion(str(key[depth]), [*map(str, known)])}"
    )


def _answer(step: Step, value: Any) -> Answer:
    if step.kind == "set":
        items = value if isinstance(value, list) else _split(str(value))
        names = [str(item).strip() for item in items if spelling(item) != "undecided"]
        return Answer(", ".join(names) or "none", frozenset(map(spelling, names)))
    if isinstance(value, list | dict):
        raise fault(step.key, f"expected one value; got {shown(value)}")
    written = " ".join(str(value).split())
    if step.kind == "name":
        return Answer(written, spelling(value))
    if infinite := re.fullmatch(r"\+?(-?)(∞|inf|infinity)", spelling(value).lower()):
        return Answer(written, -math.inf if infinite[1] else math.inf)
    try:
        number = written_number(value)
        if not -_LARGEST < number < _LARGEST:
            raise ValueError("expected a smaller number")
    except ValueError as error:
        raise fault(step.key, f"{error}; got {shown(value)}") from None
    if not isinstance(number, Decimal):
        return Answer(written, float(number))
    decimals = max(-int(number.as_tuple().exponent), _FEWEST_DECIMALS)
    return Answer(written, float(number), decimals)


def _split(text: str) -> list[str]:
    return [item for item in text.split("," if "," in text else None) if item.strip()]
