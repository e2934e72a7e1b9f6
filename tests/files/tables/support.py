"""One small table, and ways to write and read it."""

import csv
import datetime as dt
import io

import pyarrow as pa

from ensembla.files.tables.matching import open_matched
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.training import Roles, read_training_table
from ensembla.inputs.schema import learn_schema

CLEAN = {
    "body mass": [3750, 800, None, 1234567, -20, 4100],
    "length": [39.5, 1200.25, 0.125, None, 7.5, -3.5],
    "island": ["Dream", "Big, Rock", "Dream", "None", "Dream", None],
    "seen": [dt.datetime(2024, 3, day) for day in (1, 2, 13, 25, 4, 30)],
    "label": ["yes", "no", "no", "yes", "no", "yes"],
}


def spell(value, number=str, date="%Y-%m-%d", gap=""):
    if isinstance(value, dt.datetime):
        return value.strftime(date)
    if value is None:
        return gap
    return value if isinstance(value, str) else number(value)


def as_text(separator=",", quoting=csv.QUOTE_MINIMAL, gap="", **style):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(CLEAN)
    for row in zip(*CLEAN.values(), strict=True):
        gaps = ["" if name == "island" else gap for name in CLEAN]
        writer.writerow(spell(v, gap=g, **style) for v, g in zip(row, gaps, strict=True))
    return out.getvalue()


def put(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def train(path, target="label", roles=None, **options):
    return read_training_table(path, Roles(target, **(roles or {})), ReadOptions(**options))


def content(table):
    return {**table.X.to_pydict(), table.target.name: table.y.tolist()}


def match(trained, path, **options):
    """The features of a file as a model fitted on ``trained`` gets them, and the notes."""
    schema, _ = learn_schema(trained.X)
    with open_matched(path, schema, trained.recipe, ReadOptions(**options)) as table:
        batches = [table.features(batch) for batch in table.batches()]
        return pa.concat_tables(batches, promote_options="permissive").to_pydict(), table.notes()


def one_column(folder, values, roles=None, separator=",", **options):
    """Train on ``values`` as the column x, and return how it was read."""
    rows = [f'"{value}"{separator}{"ab"[row % 2]}' for row, value in enumerate(values)]
    path = put(folder, "\n".join([f"x{separator}label", *rows]), "column.csv")
    return train(path, roles=roles, **options)
