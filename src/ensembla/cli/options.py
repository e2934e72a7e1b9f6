"""Arguments and options that several commands take."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ensembla.files.tables.options import ReadOptions
from ensembla.runtime.atomic import check_writable

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="CSV, TSV, Parquet (a file or a folder), xlsx or JSON Lines; - for standard input.",
    ),
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Trust = Annotated[
    list[str] | None,
    Option(metavar="TYPE", help="Let the model file load this foreign type. Repeatable."),
]
Weight = Annotated[str | None, Option(metavar="COL", help="The column of row weights.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a report, as one offline page.")
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def columns_option(help: str) -> Any:
    return Option(metavar="COL", help=f"{help} Repeatable.")


def _read_options(
    encoding: Annotated[str, Option(metavar="NAME", help="The text encoding.")] = "utf-8",
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="What separates values: a character, tab or space.")
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the table has column names.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The worksheet to read.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2024.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="VALUE", help="Count this value as missing. Repeatable.")
    ] = None,
    skip_row: Annotated[
        list[int] | None,
        Option(metavar="N", min=1, help="Leave out this data row, counted from 1. Repeatable."),
    ] = None,
) -> ReadOptions:
    words, rows = tuple(missing or ()), tuple(skip_row or ())
    return ReadOptions(encoding, separator, header, sheet, decimal, dates, words, rows)


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a table; it receives them together as ``reading``."""
    shared = inspect.signature(_read_options).parameters
    own = dict(inspect.signature(command).parameters)
    del own["reading"]

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        reading = _read_options(**{name: arguments.pop(name) for name in shared})
        _start_arrow()
        command(reading=reading, **arguments)

    everything = [each.replace(kind=each.KEYWORD_ONLY) for each in (own | shared).values()]
    with_options.__signature__ = inspect.Signature(everything)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in everything}
    return with_options


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _start_arrow() -> None:
    """Arrow looks for pandas once, at its first array; importing it takes longer than most jobs."""
    import pyarrow as pa

    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(_NoPandas)


def refuse_overwriting(output: Path | None, *inputs: str | Path, option: str = "-o") -> None:
    if output is None or not output.is_file():
        return
    if any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise ValueError(
            f"{option} {output} would overwrite this command's own input. Name a new file."
        )


def check_report(report: Path | None, data: str, model: Path | None) -> None:
    """Refuse, before any work, a report that cannot be written or would replace a file in use."""
    if report is None:
        return
    refuse_overwriting(report, data, option="--report")
    if model is not None and report.resolve() == model.resolve():
        raise ValueError(f"--report {report} would overwrite the model. Name a new file.")
    check_writable(report)
