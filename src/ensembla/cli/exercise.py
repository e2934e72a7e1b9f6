"""``ensembla exercise``"""

import random
from typing import Annotated

import typer

from ensembla.cli.printing import Output, emit


def exercise(
    kind: Annotated[
        str,
        typer.Argument(help="adaboost, vote, bagging, forest, stacking, majority or bootstrap."),
    ],
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same problem.")
    ] = None,
    output: Output = None,
) -> None:
    """Write a fresh problem, small enough to do by hand."""
    from ensembla.worked import exercises

    emit(exercises.exercise(kind, random.randrange(10**6) if seed is None else seed), output)
