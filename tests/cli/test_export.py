"""export, as a user runs it."""

from pathlib import Path

import onnxruntime
import pandas as pd
import pytest

import ensembla
from ensembla.cli import methods
from ensembla.cli.main import run
from ensembla.files import onnx

PENGUINS = str(Path(__file__).parents[2] / "examples" / "penguins.csv")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(method):
    assert run(["fit", PENGUINS, "--target", "species", "--method", method, "-o", "model"]) == 0


@pytest.mark.parametrize("method", methods.METHODS)
def test_every_method_is_served_by_onnx_runtime(method, capsys):
    fit(method)
    assert run(["export", "model", "-o", "model.onnx", "--check", PENGUINS]) == 0
    assert "agrees with the model on 344 rows" in capsys.readouterr().err
    rows = pd.read_csv(PENGUINS)
    session = onnxruntime.InferenceSession("model.onnx")
    inputs = {}
    for port in session.get_inputs():
        is_text = port.type == "tensor(string)"
        column = rows[port.name].fillna("") if is_text else rows[port.name]
        inputs[port.name] = column.to_numpy(object if is_text else float)
    labels = session.run(["label"], inputs)[0]
    assert labels.tolist() == ensembla.load("model").predict(rows).tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent", "-o", "old"], "absent"),
        (["old", "-o", "new"], "damaged file"),
        (["model", "-o", "model"], "overwrite"),
        (["model", "-o", "no/folder"], "folder"),
        (["model", "-o", "old", "--check", "absent.csv"], "absent.csv"),
        (["model", "-o", "old", "--decimal", ","], "--check"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(arguments, message, capsys):
    fit("tree")
    Path("old").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    capsys.readouterr()
    assert run(["export", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_extra_is_named_if_it_is_not_installed(monkeypatch, capsys):
    fit("tree")
    monkeypatch.setattr(onnx, "find_spec", lambda name: name != "onnxruntime")
    assert run(["export", "model", "-o", "model.onnx"]) == 1
    assert "needs onnxruntime" in capsys.readouterr().err
