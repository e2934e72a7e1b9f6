"""The forest suite, on extremely randomised trees."""

from typing import Any

from benchmarks import forest


def run(options: Any) -> None:
    forest.run(options, "ExtraTrees")
