"""Files that earlier releases wrote still open, and predict what they did."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensembla
from ensembla.cli.main import run
from ensembla.files import models
from tests.files.models.make_fixtures import COMMAND_LINE, FIXTURES, FOLDER, answers
from tests.reference import zoo

FILES = sorted(FIXTURES.glob("*/*.ensembla"))
PENGUINS = str(Path(__file__).parents[3] / "examples" / "penguins.csv")


def named(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", [path for path in FILES if path.stem != COMMAND_LINE], ids=named)
def test_a_kept_file_predicts_what_it_did(path):
    # Whatever ensembla builds by default opens without naming any type.
    trusted = ["numpy.dtype"] if path.stem.startswith("scikit-learn") else []
    content = models.read(path, trusted)
    assert path.parent.name == f"format-{content.format_version}"
    given = answers(content.model, pd.read_parquet(path.with_name("rows.parquet")))
    for method, expected in json.loads(path.with_suffix(".json").read_text()).items():
        if isinstance(expected[0], str):
            assert given[method] == expected
        else:
            np.testing.assert_allclose(given[method], expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("path", [path for path in FILES if path.stem == COMMAND_LINE], ids=named)
def test_the_commands_read_a_kept_file(path, tmp_path, capsys):
    assert run(["info", str(path), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["method"], facts["target"], facts["rows"]) == ("forest", "species", 344)
    assert facts["score"]
    assert run(["predict", str(path), PENGUINS, "-o", str(tmp_path / "out.csv")]) == 0
    expected = json.loads(path.with_suffix(".json").read_text())["predict"]
    assert pd.read_csv(tmp_path / "out.csv")["prediction"].tolist() == expected


@pytest.mark.parametrize("name", zoo.ESTIMATORS)
def test_every_public_estimator_has_a_file_of_the_current_format(name):
    path = FOLDER / f"{name}.ensembla"
    assert path.exists(), f"run: python -m tests.files.models.make_fixtures {name}"
    assert type(ensembla.load(path)) is getattr(ensembla, name)
