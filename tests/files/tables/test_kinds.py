import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensembla.files.tables import dates, kinds, numbers
from tests.files.tables.support import content, one_column, put, train


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["+1", "1e3", ".5", "3504."], [1, 1000, 0.5, 3504]),
        ([2**60, 2**60 + 1, "?"], [2**60, 2**60 + 1, None]),
        (["$1,200.50", "-$3", "$4"], [1200.5, -3, 4]),
        (["1.5 kg", "2 kg", "3"], [1.5, 2, 3]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["9:30", "1:05 pm"], [dt.time(9, 30), dt.time(13, 5)]),
        (["02134", "10001"], ["02134", "10001"]),
        (["2WD", "4WD"], ["2WD", "4WD"]),
        (["0x10", "0x1f"], ["0x10", "0x1f"]),
        (["NA", "EU", "None"], ["NA", "EU", "None"]),
        (["Male", "Male", "MALE", "male "], ["Male"] * 4),
        (["café", "café", "cafe\u0301"], ["café"] * 3),
        (["hid", "hId", "hid"], ["hid", "hId", "hid"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["M"] * 100 + ["m", "F"], ["M"] * 101 + ["F"]),
    ],
)
def test_what_a_column_is_read_as(cells, values, tmp_path):
    assert one_column(tmp_path, cells).X["x"].to_pylist() == values


@pytest.mark.parametrize(
    ("cells", "said", "options", "values"),
    [
        (["5", "1,234"], "'1,234' in data row 2.*--decimal", {"decimal": ","}, [5, 1.234]),
        (["5", "1,234"], "1234 .* or 1.234", {"decimal": "."}, [5, 1234]),
        (
            ["01/01/2024", "01/02/2024"],
            "'01/02/2024' in data row 2.*--dates day-first",
            {"dates": "day-first"},
            [dt.datetime(2024, 1, 1), dt.datetime(2024, 2, 1)],
        ),
        (
            ["1", "low", "3"],
            "'low' in data row 2.*--missing low",
            {"missing": ("low",)},
            [1, None, 3],
        ),
        (["1", "2", "5more"], "--text x", {"roles": {"text": ["x"]}}, ["1", "2", "5more"]),
        (["1.5", "inf", "2"], "'inf' in data row 2", {"missing": ("inf",)}, [1.5, None, 2]),
    ],
)
def test_what_is_ambiguous_is_asked_and_an_option_settles(cells, said, options, values, tmp_path):
    with pytest.raises(ValueError, match=f"Column 'x' .*{said}"):
        one_column(tmp_path, cells)
    assert one_column(tmp_path, cells, **options).X["x"].to_pylist() == values


@pytest.mark.parametrize(
    "cells",
    [
        [*range(20), *["unknown"] * 80],
        [f"{n} kg" for n in range(20)] + ["300 g"],
        ["1.5", "2,5", "3.5"],
        ["2024-01-01", "2024-02-30", "2024-03-01"],
        ["25/01/2024", "01/25/2024"],
    ],
)
def test_a_column_of_figures_never_silently_becomes_categories(cells, tmp_path):
    with pytest.raises(ValueError, match=r"Column 'x' has .* in data row \d+"):
        one_column(tmp_path, cells)


def test_other_columns_settle_an_ambiguous_one(tmp_path):
    text = "a;b;c;d;label\n3.750;1,5;01/02/2024;13/02/2024;p\n800;2;03/04/2024;14/02/2024;q"
    read = content(train(put(tmp_path, text)))
    assert (read["a"], read["c"][0]) == ([3750, 800], dt.datetime(2024, 2, 1))
    with pytest.raises(ValueError, match="--decimal"):
        one_column(tmp_path, ["3.750", "800"], separator=";")


def test_in_json_numbers_are_numbers_but_text_may_be_ambiguous(tmp_path):
    text = '{"x": 1.230, "label": "a"}\n{"x": 2.345, "label": "b"}'
    assert content(train(put(tmp_path, text)))["x"] == [1.23, 2.345]
    with pytest.raises(ValueError, match="--decimal"):
        train(put(tmp_path, text.replace("1.230", '"1.230"')))


def test_a_word_far_down_is_still_found(tmp_path):
    with pytest.raises(ValueError, match="'oops' in data row 5001"):
        one_column(tmp_path, [*range(5000), "oops"])


def test_columns_that_teach_nothing_are_left_out_and_said_to_be(tmp_path):
    rows = [f"{n},name {n},,7,{n},{'ab'[n // 20]}" for n in range(40)]
    path = put(tmp_path, "\n".join(["id,who,empty,seven,x,label", *rows]))
    table = train(path)
    assert table.X.column_names == ["x"]
    assert [c.remark for c in table.columns[:4]] == [
        "row numbers",
        "different text in every row",
        "empty",
        "the same in every row",
    ]
    assert train(path, roles={"number": ["id"]}).X.column_names == ["id", "x"]


def test_row_numbers_without_a_name_are_left_out_wherever_they_stand(tmp_path):
    rows = [f"{n * n},{n + 1},{'ab'[n // 20]}" for n in range(40)]
    table = train(put(tmp_path, "\n".join(rows)), target="last")
    assert table.X.column_names == ["column1"]


def test_an_identifier_is_told_by_its_name_and_its_variety(tmp_path):
    rows = [f"{n * 7},{n * 9},{n % 5},{n * 3},{'ab'[n % 2]}" for n in [*range(40), 0]]
    table = train(put(tmp_path, "\n".join(["PassengerId,order id,shop_id,paid,label", *rows])))
    assert table.X.column_names == ["shop_id", "paid"]
    assert [c.remark for c in table.columns[:2]] == ["an identifier"] * 2


def test_parquet_types_are_believed(tmp_path):
    columns = {
        "code": ["1", "2"],
        "figure": ["1.5", "?"],
        "price": [Decimal("0.10"), Decimal("2.30")],
        "gap": [float("nan"), 1.0],
        "day": [dt.date(2024, 1, 2)] * 2,
        "list": [[1], [2]],
        "label": [True, False],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="--drop list"):
        train(path)
    assert content(train(path, roles={"drop": ["list"]})) == {
        "code": ["1", "2"],
        "figure": [1.5, None],
        "price": [0.1, 2.3],
        "gap": [None, 1.0],
        "day": [dt.datetime(2024, 1, 2)] * 2,
        "label": [True, False],
    }


def test_too_many_levels(tmp_path, monkeypatch):
    monkeypatch.setattr(kinds, "MAX_LEVELS", 2)
    with pytest.raises(ValueError, match=r"3 different values; the limit .* 2.*--drop x"):
        one_column(tmp_path, "pqrp")


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_survives_either_spelling(number):
    english = f"{number:,}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert numbers.read_spelt(pa.array([english]))["."].to_pylist() == [number]
    assert numbers.read_spelt(pa.array([german]))[","].to_pylist() == [number]


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.datetimes(dt.datetime(1000, 1, 1)))
def test_any_moment_survives_either_order(moment):
    spelt = {"day-first": "%d.%m.%Y %H:%M:%S.%f", "month-first": "%m/%d/%Y %I:%M:%S.%f %p"}
    for order, style in spelt.items():
        assert dates.read_spelt(pa.array([moment.strftime(style)]))[order].to_pylist() == [moment]
