import pandas as pd
import pytest

from tests.files.tables.support import put, train


def with_target(folder, labels, **roles):
    rows = [f'{row / 8},"{label}"' for row, label in enumerate(labels)]
    return train(put(folder, "\n".join(["x,label", *rows])), roles=roles)


@pytest.mark.parametrize(
    ("labels", "task", "y"),
    [
        (["-1", "+1"], "classification", ["-1", "+1"]),
        (["0", "1", "?"], "classification", [0, 1]),
        (["1.0", "2.0", "1.0", "1"], "classification", ["1.0", "2.0", "1.0", "1.0"]),
        (["01", "02", "03"], "classification", ["01", "02", "03"]),
        (["TRUE", "FALSE"], "classification", ["TRUE", "FALSE"]),
        (["None", "mild", ""], "classification", ["None", "mild"]),
        ([1, 2, 3] * 3, "classification", [1, 2, 3] * 3),
        ([10, 25, 31, 47], "regression", [10, 25, 31, 47]),
        (["0,5", "1,5", "2"] * 9, "regression", [0.5, 1.5, 2] * 9),
    ],
)
def test_the_task_and_the_labels(labels, task, y, tmp_path):
    table = with_target(tmp_path, labels)
    assert (table.target.task, table.y.tolist()) == (task, y)
    assert table.rows_without_target == len(labels) - len(y) == len(labels) - len(table.X)


def test_the_task_can_be_named(tmp_path):
    assert with_target(tmp_path, [1, 2, 3] * 3, task="regression").y.dtype == float
    mixed = with_target(tmp_path, [1, 2, "other"], task="classification")
    assert mixed.y.tolist() == ["1", "2", "other"]


@pytest.mark.parametrize(
    ("labels", "task", "said"),
    [
        (["a", "a"], None, "only one class"),
        (["", ""], None, "empty in every row"),
        (["a", "b"], "regression", "'a' in data row 1, where a number is expected"),
        (["2024-01-01", "2024-01-02"], None, "holds dates"),
        ([n / 7 for n in range(50_000)], "classification", "limit is 10,000.*--task regression"),
        ([n / 7 for n in range(300)], "classification", "too few rows.*--task regression"),
    ],
)
def test_a_target_that_cannot_be_learnt(labels, task, said, tmp_path):
    with pytest.raises(ValueError, match=said):
        with_target(tmp_path, labels, task=task)


def test_a_class_spelt_like_this_files_missing_numbers_is_asked_about(tmp_path):
    path = put(tmp_path, "x,label\n1,EU\nNA,US\n3,NA")
    with pytest.raises(ValueError, match=r"'NA' in data row 3.*--missing NA.*--text label"):
        train(path)
    assert train(path, missing=("NA",)).y.tolist() == ["EU", "US"]
    assert train(path, roles={"text": ["label"]}).y.tolist() == ["EU", "US", "NA"]


ROLES = "x,w,g,t,label\n1,2,a,2024-02-01,p\n2,0,b,2024-01-01,q\n3,.5,b,2023-01-01,q\n4,,,,\n"


def test_weights_groups_and_times_stay_with_their_rows(tmp_path):
    table = train(put(tmp_path, ROLES), roles={"weight": "w", "group": "G", "time": "4"})
    assert table.X.column_names == ["x", "t"]
    assert table.X["x"].to_pylist() == [1, 3]
    assert (table.weights.tolist(), table.groups.tolist()) == ([2, 0.5], [0, 1])
    assert table.times[0] > table.times[1]
    assert table.notes == ["Left out 1 row without a target.", "Left out 1 row of weight 0."]


@pytest.mark.parametrize(
    ("text", "roles", "said"),
    [
        (ROLES.replace(".5", "-1"), {"weight": "w"}, "'w' has -1.0 in data row 3"),
        (ROLES.replace(".5", ""), {"weight": "w"}, "'w' has none in data row 3"),
        (ROLES.replace(",a,", ",,"), {"group": "g"}, "'g' has none in data row 1"),
        (ROLES, {"time": "g"}, "--time needs dates or numbers"),
        (ROLES, {"weight": "label"}, "both --target and --weight"),
        (ROLES, {"drop": ["lable"]}, "--drop: .* Did you mean 'label'"),
        (ROLES, {"drop": ["x", "w", "g", "t"]}, "No column is left"),
    ],
)
def test_a_column_unfit_for_its_role(text, roles, said, tmp_path):
    with pytest.raises(ValueError, match=said):
        train(put(tmp_path, text), roles=roles)


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_the_index_of_a_shuffled_frame_does_not_give_the_target_away(writer, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5] * 50, "nothing": None, "label": ["a"] * 50 + ["b"] * 50})
    getattr(frame.sample(frac=0.75, random_state=0), writer)(tmp_path / "table")
    assert train(tmp_path / "table").X.column_names == ["x"]
