"""Options and output shared by the commands that work on problem files."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ensembla.cli.options import refuse_overwriting
from ensembla.runtime.atomic import atomic_write
from ensembla.worked.formats import Format

if TYPE_CHECKING:
    from ensembla.worked.printout import Printout

ProblemFile = Annotated[Path, typer.Argument(help="A problem file in TOML.", metavar="PROBLEM")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write this file in place of printing.")
]
FormatOption = Annotated[
    Format | None, typer.Option("--format", help="By default, from the output's suffix, or text.")
]
Digits = Annotated[int, typer.Option(help="Decimals to show. Nothing is computed from them.")]


def deliver(
    printout: "Printout", format: Format | None, output: Path | None, *inputs: Path
) -> None:
    refuse_overwriting(output, *inputs)
    if output is None:
        emit(printout.render(format or Format.TEXT))
    else:
        printout.save(output, format)


def emit(text: str, new_file: Path | None = None) -> None:
    """Print UTF-8, or write it to a file that must not exist: people edit these by hand."""
    if new_file is None:
        sys.stdout.buffer.write(text.encode())
        return
    if new_file.is_file() and new_file.stat().st_size:
        raise ValueError(f"{new_file} exists; remove it or give another name.")
    with atomic_write(new_file) as file:
        file.write(text.encode())
