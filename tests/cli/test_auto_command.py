"""`ensembla fit` with its default method."""

import io
import json
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import ensembla
from ensembla.cli import fit
from ensembla.cli.main import run
from ensembla.ensemble.auto.metrics import CLASS_METRICS, QUANTITY_METRICS

PENGUINS = str(Path(__file__).parents[2] / "examples" / "penguins.csv")
QUICK = ["--set", "members=['extra_trees', 'linear']"]


def test_the_default_prints_a_leaderboard_and_saves_what_python_fits(tmp_path, capsys):
    path = str(tmp_path / "m")
    assert run(["fit", PENGUINS, "--target", "species", "-o", path]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    frame = pd.read_csv(PENGUINS).fillna({"sex": "NA"})
    X = frame.drop(columns="species")
    model = ensembla.AutoEnsembleClassifier(random_state=0).fit(X, frame["species"])
    np.testing.assert_allclose(ensembla.load(path).predict_proba(X), model.predict_proba(X))
    assert "log loss standard error weight seconds ensemble" in printed
    assert all(f"{line['name']} {line['score']:.3f}" in printed for line in model.leaderboard_)


def test_a_tuned_threshold_reaches_predict_and_evaluate(tmp_path, capsys):
    def output(*arguments):
        assert run(list(arguments)) == 0
        return capsys.readouterr().out

    random = np.random.default_rng(0)
    x = random.normal(size=1500)
    y = np.where(x + random.logistic(size=1500) > 3, "fraud", "ok")
    table, path = str(tmp_path / "t.csv"), str(tmp_path / "m")
    pd.DataFrame({"x": x, "y": y}).to_csv(table, index=False)
    options = "--metric", "f1", "--time-limit", "600", "-o", path, "--json"
    fitted = json.loads(output("fit", table, "--target", "y", *options, *QUICK))
    assert (fitted["metric"], fitted["positive_class"]) == ("f1", "fraud")
    assert fitted["leaderboard"][0]["score"] == pytest.approx(fitted["score"]["model"]["f1"])
    assert ensembla.load(path).time_limit == 600
    rows = pd.read_csv(io.StringIO(output("predict", path, table, "--proba")))
    flagged = rows["prediction"] == "fraud"
    assert fitted["threshold"] < 0.3
    assert flagged.equals(rows["probability_fraud"] > fitted["threshold"])
    evaluated = json.loads(output("evaluate", path, table, "--json"))["score"]["model"]
    assert evaluated["f1"] == pytest.approx(f1_score(y == "fraud", flagged))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "rmse"], "--metric rmse is for regression"),
        (["--time-limit", "0"], "seconds above 0"),
        (["--metric", "f1", "--method", "forest"], "only to --method auto"),
    ],
)
def test_options_that_do_not_apply_are_refused(options, message, capsys):
    assert run(["fit", PENGUINS, "--target", "species", *options]) != 0
    assert message in capsys.readouterr().err


def test_the_command_offers_every_metric():
    literal = get_args(get_type_hints(fit.fit)["metric"])[0]
    assert get_args(literal) == (*CLASS_METRICS, *QUANTITY_METRICS)
