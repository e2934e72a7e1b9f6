"""JSON Lines, or one JSON array of objects."""

import re
import shutil
from pathlib import Path
from typing import TextIO

from ensembla.files.tables import engine
from ensembla.files.tables.names import fold_name
from ensembla.files.tables.options import ReadOptions
from ensembla.files.tables.raw import RawTable, batch_rows, check_width


def is_json(start: str) -> bool:
    return re.search(r'(?m)^\ufeff?[\s\[]*\{\s*"[^"]+"\s*:', start) is not None


def open_json(text: TextIO, label: str, options: ReadOptions, scratch: Path) -> RawTable:
    """Every value is read as text, so that it gets the same checks as a cell of a CSV file."""
    copy = scratch / "rows.json"
    with open(copy, "w", encoding="utf-8", newline="") as out:
        shutil.copyfileobj(text, out)
    objects = f"read_json_objects({engine.file_literal(copy)}, format = 'auto')"
    keys = _keys(objects, label)
    check_width(len(keys), label)
    if not keys:
        raise ValueError(f"{label} has no columns. Write one JSON object per row.")
    # Keys that differ only by case are one column, unless some row has both.
    spellings: dict[str, list[int]] = {}
    for index, key in enumerate(keys):
        spellings.setdefault(fold_name(key), []).append(index)
    columns = [
        column for alike in spellings.values() for column in _join(alike, keys, objects, label)
    ]
    picks = ", ".join(
        f"coalesce({', '.join(f'cells[{index + 1}]' for index in column)}) AS c{column[0]}"
        for column in columns
    )
    query = f"SELECT {picks} FROM (SELECT {_extract(keys)} AS cells FROM {objects})"
    names = [keys[column[0]].strip() for column in columns]
    return RawTable(
        label, names, lambda: engine.stream(query, batch_rows(len(keys)), label), options
    )


def _keys(objects: str, label: str) -> list[str]:
    query = f"""
        SELECT key FROM (
            SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS place
            FROM (SELECT DISTINCT json_keys(json) AS keys FROM {objects}))
        GROUP BY key ORDER BY max(place), key"""
    return [key for (key,) in engine.fetch(query, label)]


def _join(alike: list[int], keys: list[str], objects: str, label: str) -> list[list[int]]:
    if len(alike) > 1:
        cells = _extract([keys[index] for index in alike])
        if engine.fetch(f"FROM {objects} WHERE list_count({cells}) > 1 LIMIT 1", label):
            return [[index] for index in alike]
    return [alike]


def _extract(keys: list[str]) -> str:
    pointers = ("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
    return f"json_extract_string(json, [{', '.join(map(engine.literal, pointers))}])"
