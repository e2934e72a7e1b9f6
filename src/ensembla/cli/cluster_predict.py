"""``ensembla predict`` on a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from ensembla.cli.saved import Saved
from ensembla.distributed.cluster import Cluster
from ensembla.distributed.source import in_order
from ensembla.files.tables.matching import MatchedTable, UnseenLevels
from ensembla.files.tables.pieces import Layout, Piece, open_folder

Read = Callable[[MatchedTable], Iterator[Any]]
Answer = Callable[[Any], pa.Table]


def predictions(
    cluster: Cluster, data: str, table: MatchedTable, saved: Saved, read: Read, answer: Answer
) -> Iterator[pa.Table]:
    """Yield ``answer`` of each batch that ``read`` gives. Workers read a folder by themselves."""
    folder = open_folder(data, table.options)
    if folder is None:
        yield from in_order(cluster, answer, read(table))
        return
    work = partial(_answer_piece, folder.layout, saved, read, answer)
    for answers, unseen in in_order(cluster, work, folder.pieces):
        table.unseen.extend(unseen)
        yield from answers


def _answer_piece(
    layout: Layout, saved: Saved, read: Read, answer: Answer, piece: Piece
) -> tuple[list[pa.Table], UnseenLevels]:
    table = MatchedTable(layout.table(piece.read(layout)), saved.schema, saved.training.recipe)
    return list(map(answer, read(table))), table.unseen
