"""One module or package per kind of problem. Each has `work(given) -> Working`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ensembla.worked.document.model import Block
from ensembla.worked.marking.steps import Step
from ensembla.worked.problem.reading import fault, shown, suggestion

METHODS = ["adaboost", "vote", "bagging", "forest", "stacking", "majority", "bootstrap"]


@dataclass(frozen=True)
class Working:
    """A solved problem. `steps` takes the student's answers, which may run to more rounds."""

    title: str
    results: dict[str, Any]
    blocks: Callable[[], Iterable[Block]]
    steps: Callable[[Mapping[str, Any]], Iterable[Step]]


def work(given: Mapping[str, Any]) -> Working:
    method = given.get("method")
    if method not in METHODS:
        got = "this key is required" if method is None else f"unknown method {shown(method)}"
        raise fault("method", f"{got}; {suggestion(str(method).lower(), METHODS)}")
    return import_module(f"{__name__}.{method}").work(given)
