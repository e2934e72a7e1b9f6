"""``ensembla check``"""

from pathlib import Path
from typing import Annotated

import typer

from ensembla.cli.printing import Digits, FormatOption, Output, ProblemFile, deliver, emit


def check(
    problem: ProblemFile,
    answers: Annotated[
        Path | None, typer.Argument(help="The answers, in TOML.", metavar="[ANSWERS]")
    ] = None,
    blank: Annotated[
        bool, typer.Option("--blank", help="Write ANSWERS with a gap for every step.")
    ] = False,
    format: FormatOption = None,
    output: Output = None,
    digits: Digits = 6,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 3 if a step is wrong.")
    ] = False,
) -> None:
    """Mark a solution step by step, or print a blank one to fill in."""
    from ensembla.worked import checking

    if blank or answers is None:
        if format or strict or (answers and output):
            raise ValueError(
                "A blank answers file takes one file name, and no --format or --strict."
            )
        emit(checking.blank_answers(problem), answers or output)
        return
    if not answers.exists():
        raise ValueError(f"{answers} does not exist. Add --blank to write one to fill in.")
    marks = checking.check(problem, answers, digits=digits)
    deliver(marks, format, output, problem, answers)
    if strict and marks.results["mistakes"]:
        raise typer.Exit(3)
