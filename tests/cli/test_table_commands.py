"""fit, predict, evaluate, info and warmup, as a user runs them."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.dummy import DummyClassifier

import ensembla
from ensembla.cli import methods, warmup
from ensembla.cli.main import run
from ensembla.files.tables import delimited

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
FOREST = "--method", "forest"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "penguins.ensembla"
    assert run(["fit", str(PENGUINS), "--target", "species", *FOREST, "-o", str(path)]) == 0
    return path


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(PENGUINS).fillna({"sex": "NA"})


def test_fit_says_what_it_read_and_how_it_scored(command):
    words = " ".join(command("fit", PENGUINS, "--target", "species", *FOREST).split())
    assert "classification of species" in words
    assert "island category 3 levels bill_length_mm number" in words
    assert "Scored out of bag" in words
    assert f"{152 / 344:.3f}" in words
    assert "learnt from all 344 rows" in words


def test_the_saved_model_is_the_one_python_fits_on_all_rows(model, frame, command):
    X = frame.drop(columns="species")
    forest = ensembla.RandomForestClassifier(random_state=0).fit(X, frame["species"])
    text = command("predict", model, PENGUINS, "--proba", "--keep", "year")
    got = pd.read_csv(io.StringIO(text))
    assert list(got) == ["year", "prediction", *(f"probability_{c}" for c in forest.classes_)]
    assert got["year"].equals(frame["year"])
    assert got["prediction"].tolist() == forest.predict(X).tolist()
    np.testing.assert_allclose(got.iloc[:, 2:], forest.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize("method", methods.METHODS)
@pytest.mark.parametrize(
    ("target", "measure", "least"), [("species", "accuracy", 0.9), ("body_mass_g", "r2", 0.6)]
)
def test_every_method_from_fit_to_evaluate(method, target, measure, least, command):
    fitted = command("fit", PENGUINS, "--target", target, "--method", method, "-o", "m", "--json")
    assert fitted["score"]["model"][measure] > least > fitted["score"]["baseline"][measure]
    assert len(command("predict", "m", PENGUINS).splitlines()) == 345
    evaluated = command("evaluate", "m", PENGUINS, "--json")
    assert evaluated["includes_training_rows"]
    assert evaluated["training_score"] == fitted["score"] == command("info", "m", "--json")["score"]


@pytest.mark.parametrize("method", methods.METHODS)
@pytest.mark.parametrize("option", ["--group", "--time"])
def test_every_method_is_scored_honestly_on_near_copies(method, option, command):
    random = np.random.default_rng(0)
    visit = np.repeat(np.arange(80), 4)
    x = random.normal(size=80)[visit] + random.normal(0, 1e-6, 320)
    table = pd.DataFrame({"visit": visit, "x": x, "y": random.choice(["p", "q"], 80)[visit]})
    table.assign(w=random.uniform(1, 2, 320)).to_csv("t.csv", index=False)
    arguments = ["--method", method, option, "visit", "--weight", "w", "--json"]
    score = command("fit", "t.csv", "--target", "y", *arguments)["score"]
    assert score["model"]["accuracy"] < 0.7
    assert (score["how"] == "time-ordered") == (option == "--time")
    assert ("group" in score["description"]) == (option == "--group")


@pytest.mark.parametrize("method", methods.METHODS)
def test_duplicated_rows_are_counted_and_do_not_flatter(method, command):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(120, 3))).add_prefix("x")
    pd.concat([table.assign(y=random.choice(["p", "q"], 120))] * 3).to_csv("t.csv")
    result = command("fit", "t.csv", "--target", "y", "--drop", 1, "--method", method, "--json")
    assert (result["duplicated_rows"], result["giveaway_columns"]) == (240, [])
    assert "Found 240 duplicated rows" in result["notes"][0]
    assert "group" not in result["score"]["description"]
    assert result["score"]["model"]["accuracy"] < 0.65


def test_a_column_that_gives_the_target_away_is_named(command, frame):
    frame.assign(latin=frame["species"].str[:2], kg=frame["body_mass_g"] / 1e3).to_csv("t.csv")
    printed = command("fit", "t.csv", "--target", "species", "--method", "tree")
    assert "Warning: 'latin' alone gives the target away" in printed
    assert printed.count("Warning") == 1
    result = command("fit", "t.csv", "--target", "body_mass_g", "--method", "tree", "--json")
    assert result["giveaway_columns"] == ["kg"]


def test_settings_and_the_seed_reach_the_model(command):
    settings = [
        "n_estimators=7",
        "bootstrap=false",
        "criterion=entropy",
        "class_weight={'Gentoo': 2}",
    ]
    options = [part for setting in settings for part in ("--set", setting)]
    command("fit", PENGUINS, "--target", "species", *FOREST, "--seed", 5, "-o", "m", *options)
    wanted = ensembla.RandomForestClassifier(
        7, bootstrap=False, criterion="entropy", class_weight={"Gentoo": 2}, random_state=5
    )
    assert ensembla.load("m").get_params() == wanted.get_params()


def test_batches_do_not_show_in_the_output(model, command, monkeypatch):
    arguments = "predict", model, PENGUINS, "--proba", "--keep", "sex"
    whole = command(*arguments)
    monkeypatch.setattr(delimited, "batch_rows", lambda width: 43)
    assert command(*arguments) == whole
    command(*arguments, "-o", "out.parquet")
    assert pq.read_table("out.parquet")["prediction"].to_pylist() == [
        row["prediction"] for row in csv.DictReader(whole.splitlines())
    ]


def test_labels_come_back_as_written(command):
    Path("t.csv").write_text("x,y\n" + "1,-1\n2,+1\n3,=A1\n" * 9)
    command("fit", "t.csv", "--target", "y", "--text", "y", "-o", "m")
    assert command("predict", "m", "t.csv").split()[:4] == ["prediction", "-1", "+1", "'=A1"]


def test_evaluate_on_new_rows_with_gaps_strangers_and_weights(command, frame):
    frame[::2].to_csv("train.csv", index=False)
    command("fit", "train.csv", "--target", "species", "-o", "m")
    test = frame[1::2].assign(w=np.arange(172.0)).reset_index(drop=True)
    test.loc[170:, "species"] = ["Emperor", None]
    test.assign(species=test["species"].str.upper()).to_csv("test.csv", index=False)
    result = command("evaluate", "m", "test.csv", "--weight", "w", "--json")
    is_right = ensembla.load("m").predict(test) == test["species"]
    expected = np.average(is_right[:-1], weights=test["w"][:-1])
    assert result["score"]["model"]["accuracy"] == pytest.approx(expected)
    assert (result["rows_without_target"], result["includes_training_rows"]) == (1, False)
    assert "'EMPEROR'" in result["notes"][-1]


def test_evaluate_notices_a_part_of_the_training_rows_but_not_repeats_by_chance(command):
    random = np.random.default_rng(0)
    for levels, is_noticed in ((10**6, True), (12, False)):
        table = pd.DataFrame(random.integers(levels, size=(6000, 3))).add_prefix("x")
        table["y"] = random.choice(["p", "q"], 6000)
        table[:3000].to_csv("t.csv", index=False)
        command("fit", "t.csv", "--target", "y", "--method", "tree", "-o", "m")
        parts = [(table[:150], is_noticed), (table[2700:3600], is_noticed), (table[3000:], False)]
        for rows, expected in parts:
            rows.to_csv("part.csv", index=False)
            result = command("evaluate", "m", "part.csv", "--json")
            assert result["includes_training_rows"] == expected


def test_evaluate_notices_the_training_rows_of_a_model_saved_from_python(command, frame):
    old, new = frame.drop(frame.index[::4]), frame[::4]
    forest = ensembla.RandomForestRegressor(20, random_state=0)
    ensembla.save(forest.fit(old.drop(columns="year"), old["year"]), "m")
    for rows, is_seen in ((old, True), (frame, True), (new, False)):
        rows.to_csv("t.csv", index=False)
        assert ("flatters" in command("evaluate", "m", "t.csv", "--target", "year")) == is_seen


def test_a_model_saved_from_python(command, frame):
    X = frame[["island", "year", "bill_length_mm"]].astype({"year": "category"})
    tree = ensembla.DecisionTreeClassifier().fit(X, frame["species"])
    ensembla.save(tree, "m")
    assert command("predict", "m", PENGUINS).split()[1:] == tree.predict(X).tolist()
    assert "--target" in command("evaluate", "m", PENGUINS, fails=True)
    score = command("evaluate", "m", PENGUINS, "--target", "species", "--json")["score"]
    assert score["model"]["accuracy"] == pytest.approx(tree.score(X, frame["species"]))
    assert "3 levels: '2007', '2008', '2009'" in command("info", "m")


def test_a_model_of_texts_can_be_described_but_reads_no_table(command):
    vote = ensembla.VotingClassifier([("guess", DummyClassifier())])
    ensembla.save(vote.fit(["spam", "ham"], [1, 0]), "m")
    assert "VotingClassifier" in command("info", "m")
    assert "does not record its columns" in command("predict", "m", PENGUINS, fails=True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("fit nowhere.csv --target y", "nowhere.csv: No such file"),
        ("fit DATA --target speces", "Did you mean 'species'?"),
        ("fit DATA --target species --method magic", "not one of auto"),
        (
            "fit DATA --target species --method forest --set n_estimator=5",
            "Did you mean 'n_estimators'?",
        ),
        ("fit DATA --target species --set n_estimators=many", "'n_estimators'"),
        ("fit DATA --target species --set depth", "NAME=VALUE"),
        ("fit DATA --target species --encoding klingon", "--encoding"),
        ("fit out.csv --target y", "would overwrite"),
        ("predict MODEL out.csv", "would overwrite"),
        ("predict MODEL few.csv", "lacks the model's columns 'bill_length_mm'"),
        ("predict MODEL DATA --keep iland", "Did you mean 'island'?"),
        ("predict DATA MODEL", "model file"),
    ],
)
def test_a_mistake_gets_one_line_and_costs_no_file(arguments, said, model, command):
    Path("out.csv").write_text("old")
    Path("few.csv").write_text("island,year\nDream,2007")
    words = [{"DATA": PENGUINS, "MODEL": model}.get(word, word) for word in arguments.split()]
    assert said in command(*words, "-o", "out.csv", fails=True)
    assert Path("out.csv").read_text() == "old"
    assert len(list(Path().iterdir())) == 2


def test_in_a_pipe_that_closes_early_and_without_pandas(model, tmp_path, monkeypatch):
    (tmp_path / "pandas.py").write_text("raise ModuleNotFoundError('pandas')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    header, rows = PENGUINS.read_bytes().split(b"\n", 1)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "ensembla", "predict", model, "-"], **pipes
    ) as child:
        child.stdin.write(header + b"\n" + rows * 100)
        child.stdin.close()
        assert child.stdout.readline() == b"prediction\n"
        child.stdout.close()
        assert child.stderr.read() == b""


def test_warmup(command, monkeypatch):
    monkeypatch.setattr(warmup, "METHODS", ["tree"])
    assert command("warmup") == "Ready: tree.\n"


def test_a_dash_is_standard_output(model, command):
    assert command("predict", model, PENGUINS, "-o", "-") == command("predict", model, PENGUINS)
    assert not Path("-").exists()


def test_predict_does_not_load_pandas(model):
    pytest.importorskip("sklearn", minversion="1.10")  # 1.9 loads pandas itself.
    script = "import sys, ensembla.cli.main as m; sys.exit(m.run() or 'pandas' in sys.modules)"
    arguments = [sys.executable, "-c", script, "predict", model, PENGUINS]
    assert subprocess.run(arguments, capture_output=True).returncode == 0


def test_a_member_can_be_dropped_but_not_set_to_a_number(command):
    fit = "fit", PENGUINS, "--target", "species", "--method", "voting", "--set"
    assert command(*fit, "forest=drop", "--json")["score"]["model"]["accuracy"] > 0.9
    assert "must be an estimator or 'drop'" in command(*fit, "forest=3", fails=True)


def test_probabilities_are_named_as_predictions_are_spelt(command):
    pd.DataFrame({"x": range(8), "y": [False] * 4 + [True] * 4}).to_parquet("t.parquet")
    command("fit", "t.parquet", "--target", "y", "--method", "tree", "-o", "m")
    first = next(csv.DictReader(io.StringIO(command("predict", "m", "t.parquet", "--proba"))))
    assert float(first[f"probability_{first['prediction']}"]) == 1
