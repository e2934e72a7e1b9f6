import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ensembla.files.tables import delimited
from tests.files.tables.support import as_text, match, one_column, put, train


@pytest.fixture
def trained(tmp_path):
    return train(put(tmp_path, as_text(), "train.csv"))


def test_columns_are_found_in_any_order_and_case_among_others(trained, tmp_path):
    path = put(tmp_path, "SEEN,other,Island ,Length,Body_Mass\n2024-01-02,x,DREAM,1,2")
    assert match(trained, path) == (
        {"body mass": [2], "length": [1], "island": ["Dream"], "seen": [dt.datetime(2024, 1, 2)]},
        [],
    )


@pytest.mark.parametrize("row", [",,,", "?,NA,,"])
def test_one_row_of_blanks(row, trained, tmp_path):
    features, _ = match(trained, put(tmp_path, f"body mass,length,island,seen\n{row}\n"))
    assert list(features.values()) == [[None]] * 4


def test_a_missing_column_is_named_with_the_nearest(trained, tmp_path):
    with pytest.raises(
        ValueError, match=r"lacks the model's column 'length'. Did you mean 'lenght'"
    ):
        match(trained, put(tmp_path, as_text().replace("length", "lenght")))


def test_a_column_is_not_taken_for_its_twin_in_another_case(tmp_path):
    trained = train(put(tmp_path, "x,X,label\n1,2,a\n3,4,b"))
    with pytest.raises(ValueError, match="lacks the model's column 'X'"):
        match(trained, put(tmp_path, "x,other\n1,2"))


def test_unseen_levels_are_counted_in_one_note(trained, tmp_path):
    features, notes = match(trained, put(tmp_path, as_text().replace("Dream", "Oz")))
    assert features["island"] == [None, "Big, Rock", None, "None", None, None]
    assert notes == ["Took 3 values not seen in training as missing: 3 in 'island' (such as 'Oz')."]


def test_postcodes_stay_postcodes(tmp_path):
    trained = one_column(tmp_path, ["02134", "10001"])
    wanted = ({"x": ["10001", "02134", "02134"]}, [])
    assert match(trained, put(tmp_path, "x\n10001\n02134\n2134")) == wanted
    pq.write_table(pa.table({"x": [10001, 2134, 2134]}), tmp_path / "t.parquet")
    assert match(trained, tmp_path / "t.parquet") == wanted


def test_levels_that_differ_by_case_are_not_confused(tmp_path):
    trained = one_column(tmp_path, ["hid", "hId"])
    assert match(trained, put(tmp_path, "x\nhId\nhid\nHID"))[0] == {"x": ["hId", "hid", None]}


@pytest.mark.parametrize(
    ("learnt", "cell", "value"),
    [
        (["25/01/2024", "26/01/2024"], "01/02/2024", dt.datetime(2024, 2, 1)),
        (["01/25/2024", "01/26/2024"], "01/02/2024", dt.datetime(2024, 1, 2)),
        (["1,5", "2,5"], "1,234", 1.234),
        (["1,200.5", "2.5"], "1,234", 1234),
        (["1.5 kg", "2 kg"], "3 kg", 3),
    ],
)
def test_one_row_is_read_as_the_training_file_was(learnt, cell, value, tmp_path):
    trained = one_column(tmp_path, learnt)
    assert match(trained, put(tmp_path, f'x\n"{cell}"'))[0] == {"x": [value]}


@pytest.mark.parametrize(
    ("learnt", "cell"),
    [(["1.5 kg", "2 kg"], "3 lb"), (["1", "2"], "many"), (["2024-01-01"] * 2, "01/02/2024")],
)
def test_a_value_that_does_not_fit_its_column_is_refused(learnt, cell, tmp_path):
    with pytest.raises(ValueError, match=f"'x' has '{cell}' in data row 1"):
        match(one_column(tmp_path, learnt), put(tmp_path, f"x\n{cell}"))


def test_a_later_batch_settles_an_earlier_one(tmp_path, monkeypatch):
    trained = one_column(tmp_path, ["01/25/2024", "01/26/2024"])
    monkeypatch.setattr(delimited, "batch_rows", lambda width: 2)
    features, _ = match(trained, put(tmp_path, "x\n" + "01/02/2024\n" * 5 + "13/02/2024"))
    assert features["x"][0] == dt.datetime(2024, 2, 1)


def test_files_without_a_header_match_with_or_without_the_target(tmp_path):
    trained = train(put(tmp_path, "a,1,2\nb,3,4\na,5,6"), "1")
    for row in ("a,7,8", "7,8"):
        assert match(trained, put(tmp_path, row))[0] == {"column2": [7], "column3": [8]}
    with pytest.raises(ValueError, match="4 columns, but the model needs 3 or 2"):
        match(trained, put(tmp_path, "1,2,3,4"))


def test_a_named_model_takes_positions_only_when_asked(trained, tmp_path):
    path = put(tmp_path, "1,2,Dream,2024-01-01")
    with pytest.raises(ValueError, match="--no-header"):
        match(trained, path)
    assert match(trained, path, header=False)[0]["length"] == [2]


def test_rows_of_empty_cells_are_counted_in_a_note(trained, tmp_path):
    header, first, *rest = as_text().splitlines()
    features, notes = match(trained, put(tmp_path, "\n".join([header, first, ",,,,", "", *rest])))
    assert len(features["length"]) == 6
    assert [note.split(".")[0] for note in notes] == ["Skipped 1 row of empty cells"]


def test_typeset_punctuation_is_the_same_category(tmp_path):
    trained = one_column(tmp_path, ["O'Neil", "1-5", "O’Neil", "O'Neil"])
    assert trained.X["x"].to_pylist() == ["O'Neil", "1-5", "O'Neil", "O'Neil"]
    features, notes = match(trained, put(tmp_path, "x\nO’Neil\n1–5\n"))
    assert (features["x"], notes) == (["O'Neil", "1-5"], [])
