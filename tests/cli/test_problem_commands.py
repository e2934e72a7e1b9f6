import json
import shutil
import subprocess
import sys

import pytest

from ensembla.cli.main import run
from tests.reference.problems import EXAMPLE_FILES, EXAMPLES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "adaboost.toml", "p.toml")
    return tmp_path


def test_solve_prints_the_chosen_format(capsys):
    assert run(["solve", "p.toml", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["rounds"][0]["next_weights"][1] == "1/6"


def test_the_suffix_names_the_format(folder):
    assert run(["solve", "p.toml", "-o", "s.tex", "--digits", "3"]) == 0
    source = (folder / "s.tex").read_text(encoding="utf-8")
    assert source.startswith(r"\documentclass")
    assert "0.549 " in source


def test_from_exercise_to_marks(folder, capsys):
    assert run(["exercise", "adaboost", "--seed", "3", "-o", "e.toml"]) == 0
    assert run(["check", "e.toml", "a.toml", "--blank"]) == 0
    answers = folder / "a.toml"
    blank = answers.read_text(encoding="utf-8")
    answers.write_text(blank.replace('alpha = ""', "alpha = 9.99", 1), encoding="utf-8")
    assert run(["check", "e.toml", "a.toml"]) == 0
    assert "1 mistake: α₁" in capsys.readouterr().out
    assert run(["check", "e.toml", "a.toml", "--strict"]) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve p.toml -o p.toml --format text", "own input"),
        ("check p.toml p.toml --blank", "exists"),
        ("exercise vote -o p.toml", "exists"),
        ("solve p.toml -o s.pdf", "run pdflatex"),
        ("solve p.toml --digits 99", "from 1 to 12"),
        ("check p.toml a.toml", "Add --blank"),
        ("exercise boost", "did you mean adaboost"),
    ],
)
def test_a_mistake_gets_a_message_and_loses_nothing(folder, capsys, arguments, message):
    assert run(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in folder.iterdir()] == ["p.toml"]
    assert (folder / "p.toml").read_bytes() == (EXAMPLES / "adaboost.toml").read_bytes()


def test_solving_loads_no_heavy_library():
    code = """if True:
        import sys
        from ensembla.cli.main import run
        assert not any(run(["solve", path, "-o", "s.html"]) for path in sys.argv[1:])
        print(*{"numba", "sklearn", "scipy", "matplotlib"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code, *EXAMPLE_FILES]).strip() == b""
