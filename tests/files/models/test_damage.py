"""A truncated, altered, oversized or newer file gets one error: no crash, hang or wrong answer."""

import os
import pickle
import tracemalloc
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import ensembla
from ensembla.files.models import ModelFileError, container, limits
from ensembla.kernels.nodes import COLUMN_SHIFT, IS_CATEGORY, MISSING_GOES_RIGHT
from ensembla.tree.predict import Predictor
from tests.files.models.make_fixtures import COMMAND_LINE, FOLDER
from tests.reference import forgery, zoo

FOREST = FOLDER / "RandomForestClassifier.ensembla"
OUR_FILES = [
    path
    for path in sorted(FOLDER.glob("*.ensembla"))
    if not path.stem.startswith((COMMAND_LINE, "scikit-learn"))
]
ROWS = pd.read_parquet(FOLDER / "rows.parquet")
TRIALS = int(os.environ.get("ENSEMBLA_FUZZ_TRIALS", "25"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def refused(path, message="damaged file"):
    with pytest.raises(ModelFileError, match=message) as refusal:
        ensembla.load(path)
    assert str(refusal.value).startswith(str(path))


def test_a_file_cut_short_or_with_one_bit_flipped_is_damaged(path):
    whole = (FOLDER / "DecisionTreeRegressor.ensembla").read_bytes()
    for position in [*range(40), *range(40, len(whole), 7), len(whole) - 1]:
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        for content in (whole[:position], flipped):
            path.write_bytes(content)
            refused(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda whole: whole + b"\n",
        lambda whole: whole.replace(b"\n", b"\r\n"),
        lambda whole: b"a,b\n1,2\n",
        lambda whole: pickle.dumps({}),
    ],
    ids=["longer", "line ends", "table", "pickle"],
)
def test_other_files_are_damaged_too(change, path):
    path.write_bytes(change(FOREST.read_bytes()))
    refused(path)


def test_a_newer_format_or_class_asks_for_an_upgrade(path, monkeypatch):
    document = forgery.opened(FOREST)
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        forgery.write(document, path)
    refused(path, "has format 2.*Upgrade")
    document["objects"][-1]["class"] = "os.system"
    refused(forgery.write(document, path), "'os.system'.*Upgrade")


def test_a_file_past_the_limit_is_neither_read_nor_written(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    refused(FOREST, "past the limit")
    with pytest.raises(ValueError, match="past the limit"):
        ensembla.save(zoo.fitted("RandomForestClassifier"), path)
    assert not path.exists()


def test_a_small_file_cannot_claim_much_memory(path):
    huge = {"type": "f8", "shape": [2**33], "planes": 0, "block": container.compress(b"", 0)}
    for name, key, value in [
        ("RandomForestClassifier", "extra", {"array": huge}),
        (
            "RandomForestClassifier",
            "x",
            {"array": {"type": "U99999999", "shape": [1], "items": [""]}},
        ),
        ("Trees", "counts", forgery.Array(np.full((4, 3), 2**28, np.uint32), False)),
        ("Trees", "width", 2**30),
    ]:
        document = forgery.opened(FOREST)
        forgery.state(document, name)[key] = value
        forgery.write(document, path)
        tracemalloc.start()
        refused(path, "claims more content")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2**24


def test_a_model_that_compresses_very_well_still_loads(path):
    tree = ensembla.DecisionTreeRegressor()
    tree.zeros = np.zeros(5_000_000)
    ensembla.save(tree, path)
    assert len(ensembla.load(path).zeros) == 5_000_000


def test_nesting_has_the_same_limit_in_save_and_load(path, monkeypatch):
    model = ensembla.DecisionTreeRegressor()
    for _ in range(32):
        model = ensembla.VotingRegressor([("inner", model)])
    ensembla.save(model, path)
    assert isinstance(ensembla.load(path), ensembla.VotingRegressor)
    monkeypatch.setattr(limits, "MAX_NESTING", 90)
    refused(path, "nested past the limit")
    with pytest.raises(ValueError, match="nested past the limit"):
        ensembla.save(model, path)


def test_shared_members_cannot_multiply_without_end(path):
    objects = [{"class": "DecisionTreeRegressor", "state": {}}]
    for position in range(12):
        members = [{"tuple": [str(name), {"object": position}]} for name in range(10)]
        objects.append({"class": "VotingRegressor", "state": {"estimators": members}})
    document = {"model": {"object": 12}, "notes": {"dict": [[], []]}, "objects": objects}
    refused(forgery.write(document, path), "parts past the limit")
    objects[0]["state"] = {"max_depth": {"object": 0}}
    refused(path := forgery.write(document, path), "a part is missing")


def test_a_file_cannot_replace_a_method_or_a_derived_value(path):
    document = forgery.opened(FOREST)
    forgery.state(document, "RandomForestClassifier").update(predict=0, _predictor=0, __class__=0)
    forged = ensembla.load(forgery.write(document, path))
    assert forged.predict(ROWS).tolist() == ensembla.load(FOREST).predict(ROWS).tolist()


@pytest.mark.parametrize(
    ("model", "name", "value", "cause"),
    [
        ("RandomForestClassifier", "gaps", 0, "a tree is broken"),
        ("RandomForestClassifier", "gaps", 10**6, "a tree is broken"),
        ("RandomForestClassifier", "columns", 7, "do not match the columns"),
        ("RandomForestClassifier", "tables", 10**6, "a tree is broken"),
        ("RandomForestClassifier", "classes", 4, "predicts no class"),
        ("RandomForestClassifier", "flags", 4, "unknown kind"),
        ("GradientBoostingRegressor", "cuts", 1, "does not match its column"),
    ],
)
def test_an_index_out_of_range_is_refused_despite_the_checksum(model, name, value, cause, path):
    document = forgery.opened(FOLDER / f"{model}.ensembla")
    forgery.state(document, "Trees")["runs"][0][name].values[-1] = value
    refused(forgery.write(document, path), f"damaged file: .*{cause}")


def walk(trees, tree, row):
    """Find a leaf with Python's own bounds checks."""
    (position, _, first_rank), (end, _, end_rank) = trees.starts[tree : tree + 2].tolist()
    while (node := trees.nodes[:end][position])["child"]:
        value = row[node["test"] >> COLUMN_SHIFT]
        if np.isnan(value):
            right = node["test"] & MISSING_GOES_RIGHT
        elif node["test"] & IS_CATEGORY:
            assert node["index"] >= first_rank
            right = trees.level_ranks[:end_rank][node["index"] + int(value)] > node["cut"]
        else:
            right = value > node["threshold"]
        position += int(node["child"]) + int(right)
    return position


def assert_coherent(model):
    """A forged file may be another model, but then a whole one."""
    if hasattr(model, "trees_"):
        trees, matrix = model.trees_, model.schema_.encode(ROWS)
        leaves = [[walk(trees, tree, row) for tree in range(len(trees))] for row in matrix[:6]]
        assert Predictor(trees).leaves(matrix[:6]).tolist() == leaves
        trees.leaf_values(np.flatnonzero(trees.is_leaf))
    for method in ("predict", "predict_proba")[: 1 + hasattr(model, "predict_proba")]:
        # A batch and a few rows take different kernels.
        batch, few = (getattr(model, method)(rows) for rows in (ROWS, ROWS[:3]))
        assert batch.shape[0] == len(ROWS)
        if batch.dtype.kind == "f":
            np.testing.assert_allclose(batch[:3], few, rtol=1e-6, atol=1e-9)
    if hasattr(model, "classes_"):
        assert model.predict_proba(ROWS).shape == (len(ROWS), len(model.classes_))


@pytest.mark.parametrize("original", OUR_FILES, ids=lambda path: path.stem)
def test_a_forged_file_is_refused_or_is_a_coherent_model(original, path):
    n_refused, cls = 0, type(ensembla.load(original))
    for seed in range(TRIALS):
        document = forgery.opened(original)
        forgery.mutate(document, np.random.default_rng([seed, *original.stem.encode()]))
        try:
            model = ensembla.load(forgery.write(document, path))
        except ModelFileError:
            n_refused += 1
            continue
        # Other column names, or a parameter of the wrong kind, get their usual messages.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            if type(model) is cls:
                assert_coherent(model)
    assert n_refused
