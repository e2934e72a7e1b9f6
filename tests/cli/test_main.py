import subprocess
import sys

import pytest

from ensembla import __version__
from ensembla.cli import main


def test_version(capsys):
    assert main.run(["--version"]) == 0
    assert capsys.readouterr().out == f"ensembla {__version__}\n"


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "ensembla", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Usage: ensembla" in done.stdout
    assert not loaded & {"numba", "sklearn", "duckdb", "polars", "pyarrow", "pandas"}


def test_a_usage_error_is_one_line(capsys):
    assert main.run(["--no-such-option"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "--no-such-option" in line


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (ValueError("two\nlines"), 1, "ensembla: two lines\n"),
        (FileNotFoundError(2, "No such file", "a.csv"), 1, "ensembla: a.csv: No such file.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_how_a_command_ends(error, status, said, capsys, monkeypatch):
    app = main.build_app()

    @app.command()
    def fail():
        raise error

    monkeypatch.setattr(main, "build_app", lambda: app)
    assert main.run(["fail"]) == status
    assert capsys.readouterr().err == said
