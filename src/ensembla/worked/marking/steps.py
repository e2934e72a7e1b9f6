"""The steps of a solution, as the checker sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ensembla.worked.problem.reading import Key

# get(*key) is the student's value for an earlier step: a float, a name or a set of names.
Get = Callable[..., Any]
Route = Callable[[Get], Any]
Kind = Literal["number", "name", "set"]


@dataclass(frozen=True)
class Step:
    """`key` is the step's place in the results and in a file of answers.

    Each route is a valid way to work it out from earlier steps. With none, it comes straight
    from the problem.
    """

    key: Key
    label: str
    routes: Sequence[Route] = ()
    kind: Kind = "number"


def number(key: Key, label: str, *routes: Route) -> Step:
    return Step(key, label, routes)


def name(key: Key, label: str, *routes: Route) -> Step:
    return Step(key, label, routes, "name")


def spelling(value: Any) -> str:
    """One form for the ways of writing a name: "+1" and 1, "x1 ≤ 2" and "x1<=2"."""
    if value is None or str(value).strip().lower() in ("undecided", "tie", "none"):
        return "undecided"
    text = str(value).lower() if isinstance(value, bool) else "".join(str(value).split())
    text = text.replace("−", "-").replace("≤", "<=").replace("≥", ">=")
    return {"+1": "1", "+": "1", "-": "-1"}.get(text, text)


def position(value: Any, names: Sequence[Any]) -> int:
    """Where a student's name stands among the valid ones; a `ValueError` if nowhere."""
    return [spelling(item) for item in names].index(spelling(value))
