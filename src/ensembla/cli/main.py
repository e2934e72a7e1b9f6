"""The ``ensembla`` command: its list of commands, and how every one of them ends."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from ensembla import __version__

# Command NAME is the function NAME in ensembla/cli/NAME.py. All of these files are imported for
# --help, so each imports its heavy libraries inside the function.
COMMANDS: list[str] = [
    "fit",
    "predict",
    "evaluate",
    "explain",
    "info",
    "export",
    "warmup",
    "solve",
    "check",
    "exercise",
]  # fmt: skip

_INTERRUPTED = 130  # 128 + SIGINT, as shells report it


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ensembla {__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Ensemble learning for tables."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_root)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"ensembla.cli.{name}"), name))
    return app


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status.

    A ``ValueError`` or ``OSError`` is a user's mistake and becomes one line on standard error.
    Any other exception is a fault of ours and keeps its traceback.
    """
    try:
        status = build_app()(arguments, prog_name="ensembla", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output once more at exit, which would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except typer.TyperException as error:
        return _fail(f"{error.format_message().rstrip('.')}. See --help.", error.exit_code)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except ValueError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("Out of memory. Use fewer rows or columns, or a smaller model.")
    return status or 0


def _fail(message: str, status: int = 1) -> int:
    line = " ".join(part.strip() for part in message.splitlines())
    print(f"ensembla: {line}", file=sys.stderr)
    return status


def main() -> None:
    # Imports make some 300,000 lasting objects; searching them for cycles, then and at exit, is a
    # fifth of a short command's time.
    gc.set_threshold(100_000)
    status = run()
    gc.freeze()
    sys.exit(status)
