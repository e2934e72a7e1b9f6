"""explain, info --tree and predict --interval, from saved models."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensembla
from ensembla.cli.methods import METHODS

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def fit(command, data, target, method="forest", *more):
    command("fit", data, "--target", target, "--method", method, "-o", "m", *more)


def predicted(command, data, *options):
    return pd.read_csv(io.StringIO(command("predict", "m", data, *options)))


def write(name, n_rows, seed, labels=None):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.random(n_rows), "town": random.choice(["a", "b"], n_rows)})
    y = 4 * frame["x"] + (frame["town"] == "a") + (0.2 + frame["x"]) * random.normal(size=n_rows)
    frame["y"] = y if labels is None else np.array(labels)[np.digitize(y, [1.5, 3])]
    frame.to_csv(name, index=False)
    return frame["y"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_explains_the_row_that_it_predicts(command, method):
    write("t.csv", 200, 0)
    fit(command, "t.csv", "y", method)
    expected = predicted(command, "t.csv", "--interval", 0.8).iloc[149]
    told = command("explain", "m", "t.csv", "--row", 150, "--json")
    parts = sum(member["part"][0] for member in told["members"])
    assert told["prediction"] == pytest.approx(expected["prediction"])
    assert told["base"][0] + parts == pytest.approx(expected["prediction"])
    assert expected["lower"] < expected["prediction"] < expected["upper"]
    assert command("explain", "m", "t.csv", "--row", 150).startswith("Row 150. The prediction is")


def test_an_explanation_speaks_of_the_files_own_values(command):
    fit(command, PENGUINS, "species")
    words = " ".join(command("explain", "m", PENGUINS, "--row", 2, "--member", 7).split())
    assert "The prediction is Adelie" in words
    assert "bill_length_mm 39.5" in words
    assert "island Torgersen" in words
    assert "The path in tree 7" in words
    assert "tree 99" in command("explain", "m", PENGUINS, "--all")
    assert "bill_length_mm" in command("info", "m", "--tree", 7)
    assert "344 rows" in command("explain", "m", PENGUINS, "--row", 345, fails=True)
    assert "--skip-row" in command("explain", "m", PENGUINS, "--skip-row", 1, fails=True)
    assert "0 to 99" in command("explain", "m", PENGUINS, "--member", "oak", fails=True)


def test_a_member_can_be_opened(command):
    fit(command, PENGUINS, "species", "voting")
    assert "Inside forest: " in command("explain", "m", PENGUINS, "--member", "forest")
    inside = command("explain", "m", PENGUINS, "--member", "forest", "--json")["inside"]
    assert len(inside["members"]) == 100


@pytest.mark.parametrize("method", ["forest", "gradient-boosting"])
def test_intervals_from_a_saved_model_cover_new_rows(command, method):
    write("t.csv", 4000, 0)
    truth = write("new.csv", 6000, 1)
    fit(command, "t.csv", "y", method, "--set", "n_estimators=50")
    found = predicted(command, "new.csv", "--interval", 0.9)
    assert truth.between(found["lower"], found["upper"]).mean() == pytest.approx(0.9, abs=0.02)


def test_sets_from_a_saved_model_cover_new_rows(command):
    labels = ["=low", "mid|dle", "top"]
    write("t.csv", 3000, 0, labels)
    truth = write("new.csv", 4000, 1, labels)
    fit(command, "t.csv", "y", "gradient-boosting", "--set", "n_estimators=50")
    command("predict", "m", "new.csv", "--interval", 0.9, "--proba", "-o", "out.parquet")
    found = pd.read_parquet("out.parquet")
    sets = [[p.replace("\\|", "|") for p in each] for each in found["set"].str.split(r"(?<!\\)\|")]
    assert [each[0] for each in sets] == found["prediction"].tolist()
    assert list(map(len, sets)) == found["set_size"].tolist()
    assert np.mean(list(map(list.__contains__, sets, truth))) == pytest.approx(0.9, abs=0.025)
    assert not predicted(command, "new.csv", "--interval", 0.9)["set"].str.startswith("=").any()


def test_an_interval_that_cannot_be_given_is_refused(command):
    y = write("t.csv", 40, 0)
    fit(command, "t.csv", "y")
    assert "such as 0.9" in command("predict", "m", "t.csv", "--interval", 90, fails=True)
    assert "at most 0.975" in command("predict", "m", "t.csv", "--interval", 0.99, fails=True)
    ensembla.save(ensembla.DecisionTreeRegressor().fit(pd.read_csv("t.csv")[["x"]], y), "m")
    assert "ensembla fit" in command("predict", "m", "t.csv", "--interval", 0.9, fails=True)
