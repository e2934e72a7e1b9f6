import csv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ensembla.files.tables.writing import write_table


def written(path, table, delimiter=","):
    write_table([table[:1], table[1:]], path)
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream, delimiter=delimiter))


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
def test_any_text_and_every_digit_come_back(name, delimiter, tmp_path):
    texts = ["plain", "a,b", 'say "hi"', "two\nlines", "a\tb", "é", "-1", "+1", "-2.5e3", "-", None]
    numbers = [n / 7 for n in range(len(texts))]
    header, *rows = written(tmp_path / name, pa.table({"a,b": texts, "n": numbers}), delimiter)
    assert header == ["a,b", "n"]
    assert [(text or None, float(n)) for text, n in rows] == list(zip(texts, numbers, strict=True))


def test_formulas_stay_text_in_csv_and_untouched_in_parquet(tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=1", " =1"]
    table = pa.table({"=name": formulas})
    assert written(tmp_path / "t.csv", table) == [[f"'{text}"] for text in ["=name", *formulas]]
    write_table([table[:1], table[1:]], tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet") == table


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_failure_halfway_leaves_the_old_file(name, tmp_path):
    def batches():
        yield pa.table({"a": [1]})
        raise ValueError("bad row")

    (path := tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match="bad row"):
        write_table(batches(), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
