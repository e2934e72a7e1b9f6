"""``--scheduler``: the options, and the connection."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

if TYPE_CHECKING:
    from ensembla.cli.cluster_fit import FolderFit
    from ensembla.distributed.cluster import Cluster
    from ensembla.files.tables.options import ReadOptions
    from ensembla.files.tables.training import Roles

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on the Dask cluster with this scheduler.")
]
SampleRows = Annotated[
    int | None,
    Option(metavar="N", min=1, help="With --scheduler: the most rows for one machine to hold."),
]


@contextmanager
def connect(scheduler: str | None, sample_rows: int | None = None) -> Iterator["Cluster | None"]:
    """Within the block, work goes to the cluster, if one is named."""
    if scheduler is None:
        if sample_rows is not None:
            raise BadParameter("it applies only with --scheduler", param_hint="--sample-rows")
        yield None
        return
    if not scheduler.rpartition(":")[2].isdecimal():
        raise BadParameter("give a host and port, as in tcp://host:8786", param_hint="--scheduler")
    try:
        from ensembla.distributed.source import connected
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from error
    with connected(scheduler, sample_rows) as cluster:
        yield cluster


def folder_fit(
    cluster: "Cluster | None", data: str, roles: "Roles", reading: "ReadOptions", wants_report: bool
) -> "FolderFit | None":
    """Begin a fit that leaves the rows on the cluster, if ``data`` is too large a folder."""
    if cluster is None:
        return None
    from ensembla.cli.cluster_fit import FolderFit
    from ensembla.distributed.source import fits_everywhere
    from ensembla.files.tables.pieces import open_folder

    folder = open_folder(data, reading)
    if folder is None or fits_everywhere(cluster, folder.n_rows, len(folder.layout.names)):
        return None
    if wants_report:
        raise ValueError(f"--report needs all rows here, and {data} is too large. Leave it out.")
    return FolderFit(cluster, folder, roles)
