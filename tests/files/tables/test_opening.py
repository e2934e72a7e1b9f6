import csv
import gzip
import io
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from ensembla.files.tables import engine, raw
from tests.files.tables.support import CLEAN, as_text, content, match, put, spell, train

TEXT = as_text()
LINES = TEXT.splitlines()
FEATURES = {name: values for name, values in CLEAN.items() if name != "label"}


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAME = {
    "clean": TEXT,
    "semicolons": as_text(";"),
    "tabs": as_text("\t"),
    "pipes": as_text("|"),
    "runs of spaces": as_text(" ", csv.QUOTE_ALL).replace('" "', '" \t  "'),
    "single quotes": as_text(quoting=csv.QUOTE_ALL).replace('"', "'"),
    "byte-order mark": "\ufeff" + as_text(quoting=csv.QUOTE_ALL),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "mixed line ends": "".join(
        a + b for a, b in zip(LINES, ["\r\n", "\r", "\n"] * 3, strict=False)
    ),
    "blank rows": "\n\n" + "\n\n  \n,,,,\n".join(LINES) + "\n,,,,\n",
    "title": "Survey, spring 2024\n\n" + TEXT,
    "padded title": "Survey,,,,\nExported,2024-05-01,,,\n,,,,\n" + TEXT,
    "group names": "sizes,sizes,place,time,outcome\n" + TEXT,
    "sep line": "sep=;\n" + as_text(";"),
    "trailing separator": TEXT.replace("\n", ",\n"),
    "trailing separator below the header": "\n".join([LINES[0], *(f"{n}," for n in LINES[1:])]),
    "spaces": as_text(";").replace(";", " ; "),
    "space before quotes": as_text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "decimal commas": as_text(";", number=lambda n: str(n).replace(".", ",")),
    "thousands commas": as_text(number="{:,}".format),
    "thousands points": as_text(";", number=european),
    "thousands spaces": as_text(number=lambda n: f"{n:,}".replace(",", "\u202f")),
    "minus sign": as_text(number=lambda n: str(n).replace("-", "−")),
    "accountants' negatives": as_text(number=lambda n: f"({-n})" if n < 0 else str(n)),
    "gzip": gzip.compress(TEXT.encode()),
    **{gap: as_text(gap=gap) for gap in ("?", "NA", "n/a", "NaN", "#DIV/0!", "#N/A", "null")},
    **{
        date: as_text(date=date)
        for date in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
            *("%Y-%m-%dT00:00:00Z", "%Y-%m-%d 05:30+05:30", "%m/%d/%y 12:00 AM", "%a, %d %b %Y"),
        )
    },
}


@pytest.mark.parametrize("variant", SAME)
def test_the_same_table_however_it_was_saved(variant, tmp_path):
    path = put(tmp_path, SAME[variant], "a [copy]*.txt")
    assert content(train(path)) == CLEAN
    assert match(train(put(tmp_path, TEXT)), path)[0] == FEATURES


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAME["gzip"])))
    assert content(train("-")) == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(encoding, tmp_path):
    path = put(tmp_path, TEXT.replace("Dream", "Drëam").encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        train(path)
    assert content(train(path, encoding=encoding))["island"][0] == "Drëam"


def test_parquet_as_a_file_and_as_a_folder(tmp_path):
    table = pa.table(CLEAN)
    pq.write_table(table, tmp_path / "it's [1].parquet")
    assert content(train(tmp_path / "it's [1].parquet")) == CLEAN
    (folder := tmp_path / "parts").mkdir()
    pq.write_table(table[:3], folder / "part-2.parquet")
    pq.write_table(table[3:], folder / "part-10.parquet")
    put(folder, "", "_SUCCESS")
    assert content(train(folder)) == CLEAN


def test_the_folders_of_a_partitioned_table_are_a_column(tmp_path):
    pq.write_to_dataset(pa.table(CLEAN), tmp_path, partition_cols=["label"])
    assert train(tmp_path).y.tolist() == sorted(CLEAN["label"])


@pytest.mark.parametrize("join", ["\n".join, lambda rows: f"[{','.join(rows)}]"])
def test_json(join, tmp_path):
    rows = [dict(zip(CLEAN, row, strict=True)) for row in zip(*CLEAN.values(), strict=True)]
    rows[1]["LENGTH"] = rows[1].pop("length")
    del rows[2]["body mass"]
    path = put(tmp_path, join([json.dumps(row, default=spell) for row in rows]), "t.jsonl")
    assert content(train(path)) == CLEAN


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    wanted = CLEAN | {"length": [1 / 3, 1.5e-12, 0.125, None, 7.5, 1e20]}
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write_column(0, 0, ["About", "Nothing"])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Survey")
        for position, (name, values) in enumerate(wanted.items()):
            sheet.write_column(3, position + 1, [name, *values])
        sheet.write_formula(7, 2, "=1/0", None, "#DIV/0!")
    table = train(tmp_path / "t.xlsx")
    assert content(table) == wanted
    assert "'Data'" in table.notes[-1]
    with pytest.raises(ValueError, match="no sheet 'Other', only 'Cover', 'Data'"):
        train(tmp_path / "t.xlsx", sheet="Other")


@pytest.mark.parametrize("target", ["5", "last", "column5"])
def test_without_a_header_columns_go_by_position(target, tmp_path):
    table = train(put(tmp_path, "\n".join(LINES[1:])), target)
    assert list(content(table).values()) == list(CLEAN.values())


def test_a_header_is_told_from_data_in_a_table_of_words(tmp_path):
    rows = ["red,small,a", "blue,big,b", "red,big,a", "blue,small,b"] * 3
    assert len(train(put(tmp_path, "\n".join(rows)), "3").y) == 12
    assert train(put(tmp_path, "\n".join(["hue,size,kind", *rows])), "3").target.name == "kind"


def test_row_names_from_r(tmp_path):
    rows = [f"{number},{line}" for number, line in enumerate(LINES[1:] * 5, start=1)]
    assert train(put(tmp_path, "\n".join([LINES[0], *rows]))).X.column_names == list(FEATURES)


@pytest.mark.parametrize(
    ("damaged", "said"),
    [
        ("", "is empty"),
        (LINES[0], "no data rows"),
        (TEXT + "1,2", "row 7 .* fewer than 5 values.*--skip-row 7"),
        (TEXT + "1,2,5,Dream,2024-01-01,no", "row 7 .* more than 5 values"),
        (TEXT + '1,2,"Dream,2024-01-01,no\n' + LINES[1], "quote"),
        (TEXT + '"1,2,Dream,2024-01-01,no\n' + LINES[1], "never closed, just after '4100'"),
        (TEXT + "Total,1237,,,", "'Total' in data row 7.*--skip-row 7"),
        (TEXT.replace("length", "seen"), "Columns 2 and 4 are both called 'seen'"),
        (SAME["gzip"][:-9], "damaged gzip"),
        (b"PAR1\0\0\0 cut short", "cannot be read"),
        (b"PK\x03\x04 cut short", "not a workbook"),
        (bytes(range(256)), "not utf-8 text"),
        ('{"label": 1}\n{"label": ', "cannot be read"),
        ("@relation r\n@attribute label real\n@data\n1", "ARFF"),
    ],
)
def test_a_file_that_cannot_be_used_gets_its_cause(damaged, said, tmp_path):
    with pytest.raises(ValueError, match=said):
        train(put(tmp_path, damaged))


def test_skipping_rows_of_units_and_totals(tmp_path):
    path = put(tmp_path, "\n".join([LINES[0], "g,mm,,,?", *LINES[1:], "Total,1237,,,"]))
    with pytest.raises(ValueError, match=r"'body mass' has 'g' in data row 1.*--skip-row 1"):
        train(path, skip_rows=(8,))
    assert content(train(path, skip_rows=(1, 8))) == CLEAN


def test_too_many_columns(tmp_path):
    with pytest.raises(ValueError, match="100,001 columns; the limit is 100,000"):
        train(put(tmp_path, ",".join("1" * (raw.MAX_FILE_COLUMNS + 1))))


def test_a_first_row_of_dashes_is_not_taken_for_missing_values(tmp_path):
    path = put(tmp_path, "\n".join([LINES[0], "-,-,,,", *LINES[1:]]))
    with pytest.raises(ValueError, match=r"only dashes.*--skip-row 1"):
        train(path)
    assert content(train(path, skip_rows=(1,))) == CLEAN


def test_malformed_json_is_not_blamed_on_our_copy(tmp_path):
    with pytest.raises(ValueError, match="Malformed JSON") as caught:
        train(put(tmp_path, '{"x": 1, "label": "a"}\n# note\n', "table.jsonl"))
    assert "rows.json" not in str(caught.value)


def test_rows_that_outgrow_the_memory_limit_are_each_read_once(tmp_path):
    sizes = [1] * 50_000 + [20_000] * 2_500
    path = put(tmp_path, "".join(f"{row},{'z' * size}\n" for row, size in enumerate(sizes)))
    query = f"""SELECT n FROM read_csv({engine.file_literal(path)}, auto_detect = false,
        columns = {{n: 'INT', t: 'VARCHAR'}}, parallel = false, buffer_size = 4000000)"""
    with pytest.raises(MemoryError):
        list(engine.stream(query, 4096, "table", 2**24))
    batches = engine.stream_within(query, 4096, "table", 2**24)
    assert pa.concat_tables(batches)["n"].to_pylist() == list(range(len(sizes)))


def test_files_joined_end_to_end(tmp_path):
    table = train(put(tmp_path, "\n".join([*LINES[:3], LINES[0], *LINES[3:]])))
    assert content(table) == CLEAN
    assert table.notes == ["Skipped rows that repeat the header."]
