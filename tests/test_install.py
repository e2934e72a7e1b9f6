"""The package in a new environment, away from the checkout, with only what it says it needs."""

import csv
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
LIBRARY_USE = """
import sys
from importlib.resources import files

from sklearn.datasets import load_iris

import ensembla

assert ensembla.__file__.startswith(sys.prefix)
assert (files("ensembla") / "py.typed").is_file()
X, y = load_iris(return_X_y=True)
print(ensembla.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_)
"""


def call(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel():
    # By way of the source archive, so that it is known to be complete too.
    call(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    return next(Path("dist").glob("*.whl"))


def git_url():
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / ("Scripts" if os.name == "nt" else "bin")


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_package_does_the_main_job(source, programs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("penguins.csv", "adaboost.toml"):
        shutil.copy(ROOT / "examples" / name, name)
    call(programs / "pip", "uninstall", "--yes", "ensembla")
    call(programs / "pip", "install", source())

    def ensembla(arguments):
        return call(programs / "ensembla", *arguments.split())

    fit = ensembla("fit penguins.csv --target species -o model --report report.html --json")
    assert json.loads(fit)["score"]["model"]["accuracy"] > 0.9
    rows = list(csv.DictReader(ensembla("predict model penguins.csv --keep species").splitlines()))
    assert len(rows) == 344
    assert sum(row["prediction"] == row["species"] for row in rows) > 330
    ensembla("solve adaboost.toml -o solution.html")
    for page in ("report.html", "solution.html"):
        text = Path(page).read_text("utf-8")
        assert "font-family" in text or "font:" in text
        assert "<svg" in text
    assert float(call(programs / "python", "-c", LIBRARY_USE)) > 0.9
