"""``ensembla solve``"""

from typing import Annotated

import typer

from ensembla.cli.printing import Digits, FormatOption, Output, ProblemFile, deliver


def solve(
    problem: ProblemFile,
    format: FormatOption = None,
    output: Output = None,
    digits: Digits = 6,
    worksheet: Annotated[
        bool, typer.Option("--worksheet", help="Leave the answers blank.")
    ] = False,
) -> None:
    """Work a small problem step by step, in exact arithmetic."""
    from ensembla.worked import solving

    deliver(solving.solve(problem, digits=digits, worksheet=worksheet), format, output, problem)
