"""fit and predict with --scheduler."""

import socket

import numpy as np
import pandas as pd
import pytest

import ensembla
from ensembla.distributed import source
from ensembla.files.tables import pieces
from tests.distributed.support import assert_same_trees, count_tasks, make_table

X, LABELS, QUANTITY = make_table(2400)
FEW_TREES = "--method", "forest", "--set", "n_estimators=24"


@pytest.fixture
def fit(command, client):
    """Fit on the folder `data`, as one that is too large for any machine."""

    def fit(*arguments, **keywords):
        cluster = "--scheduler", client.scheduler.address, "--sample-rows", 800
        return command("fit", "data", "--target", "y", "--json", *cluster, *arguments, **keywords)

    return fit


def write_folder(table, tmp_path, n_files=3):
    (tmp_path / "data").mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), n_files)):
        table.iloc[rows].to_parquet(tmp_path / "data" / f"part-{number}.parquet", index=False)
    table[:0].to_parquet(tmp_path / "data" / "empty.parquet", index=False)


def test_a_table_that_fits_gives_the_local_model_and_score(command, client, tmp_path):
    write_folder(X.assign(y=LABELS), tmp_path)
    arguments = "fit", "data", "--target", "y", "--json", *FEW_TREES
    before = count_tasks(client)
    spread = command(*arguments, "-o", "spread", "--scheduler", client.scheduler.address)
    assert (count_tasks(client) > before).all()
    assert spread["score"] == command(*arguments, "-o", "local")["score"]
    assert_same_trees(ensembla.load("spread"), ensembla.load("local"))


def test_a_large_folder_is_read_as_a_small_one(command, fit, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_CELLS_PER_PIECE", 5000)
    monkeypatch.setattr("ensembla.distributed.unseen._MOST_ROWS", 600)
    table = X.assign(y=LABELS, same=1, rare=0, w=np.arange(2400) % 7).sort_values("y")
    table = table.reset_index(drop=True).reset_index()
    table.loc[1234, ["rare", "town", "y", "w"]] = 1, "Fife", "odd", 1
    table.loc[[20, 21], "y"], table.loc[1300, "town"] = None, "DERBY"
    write_folder(table, tmp_path)
    large = fit(*FEW_TREES, "--weight", "w", "--skip-row", 900, "-o", "large")
    options = "--target", "y", "--weight", "w", "--skip-row", 900, "--json", *FEW_TREES
    small = command("fit", "data", *options, "-o", "small")
    for key in ("task", "classes", "rows", "rows_without_target"):
        assert large[key] == small[key]
    assert ensembla.load("large").schema_ == ensembla.load("small").schema_
    assert large["score"]["how"] == "out-of-bag"
    assert large["score"]["rows"] < 700
    accuracy = small["score"]["model"]["accuracy"]
    assert large["score"]["model"]["accuracy"] == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize("method", ["forest", "gradient-boosting"])
def test_copies_and_groups_do_not_flatter_the_score(fit, tmp_path, method):
    random = np.random.default_rng(0)
    original = random.permutation(np.arange(2400) // 8)
    table = pd.DataFrame(random.normal(size=(300, 3))[original], columns=list("abc"))
    table = table.assign(y=random.integers(2, size=300)[original], family=original)
    write_folder(table, tmp_path)
    options = "--method", method, "--set", "n_estimators=20"
    if method == "forest":
        assert fit(*options, "--no-group-copies")["score"]["model"]["accuracy"] > 0.9
        by_group = fit(*options, "--no-group-copies", "--group", "family")
        assert by_group["score"]["model"]["accuracy"] < 0.65
    else:
        options += "--set", "n_estimators=3", "--set", "max_leaf_nodes=8"
    by_default = fit(*options)
    assert by_default["score"]["how"] == "hold-out"
    assert by_default["score"]["model"]["accuracy"] < 0.65
    assert "duplicated rows" in by_default["notes"][-1]


def test_later_rows_are_scored_from_earlier_ones(fit, tmp_path):
    drift = (X.day - X.day.min()).dt.days + X.a
    write_folder(X.assign(y=drift, visit=np.arange(2400) // 2), tmp_path)
    later = fit(*FEW_TREES, "--time", "day", "--drop", "visit")["score"]
    assert (later["how"], later["model"]["r2"] < 0) == ("time-ordered", True)
    assert later["baseline"]["r2"] < -10  # The mean of the earlier rows, not of those scored.
    new = fit(*FEW_TREES, "--time", "day", "--group", "visit")["score"]
    assert new["rows"] < later["rows"] / 3


def test_predictions_are_the_local_ones_in_order(command, fit, client, tmp_path, capsys):
    write_folder(X.assign(y=LABELS), tmp_path)
    fit(*FEW_TREES, "-o", "model")
    new = X.assign(town=X.town.mask(X.index % 1000 == 0, "Zug"), row=X.index)
    new.drop(columns="c").iloc[:900].to_parquet("early.parquet")
    new.assign(year=np.where(X.index < 900, 2023, 2024)).to_parquet("new", partition_cols="year")
    (lacking,) = (tmp_path / "new" / "year=2023").iterdir()
    (tmp_path / "early.parquet").replace(lacking)
    new.to_csv("new.csv", index=False)
    for data, kept in (("new", "year"), ("new.csv", "town")):
        arguments = "predict", "model", data, "--proba", "--interval", 0.9, "--keep", "row"
        arguments += "--keep", kept
        assert command(*arguments, "--scheduler", client.scheduler.address) == command(*arguments)


def test_mistakes(command, fit, tmp_path, monkeypatch):
    write_folder(X.assign(y=LABELS, b=X.b.mask(X.index == 2000, np.inf)), tmp_path)
    assert "'inf' in data row 2001" in fit(*FEW_TREES, fails=True)
    assert "VotingClassifier needs all rows" in fit("--method", "voting", "--drop", "b", fails=True)
    assert "--report" in fit(*FEW_TREES, "--report", "report.html", fails=True)
    local = "fit", "data", "--target", "y"
    assert "only with --scheduler" in command(*local, "--sample-rows", 5, fails=True)
    assert "host and port" in command(*local, "--scheduler", "", fails=True)
    monkeypatch.setattr(source, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert address in command(*local, "--scheduler", address, fails=True)
