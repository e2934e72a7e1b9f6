"""`fit` on a Dask collection: which estimators can, and by what means."""

from typing import Any

from ensembla.distributed.bags import fit_bags
from ensembla.distributed.cluster import current_cluster
from ensembla.distributed.partitions import pair_up
from ensembla.ensemble.bagged import Bagged


def fit(model: Any, arguments: dict[str, Any]) -> Any:
    """Fit `model`, given the arguments of its `fit` by name."""
    require_partitioned_fit(model)
    if "schema_" in vars(model):
        raise ValueError("warm_start cannot add to a model from a Dask collection. Turn it off.")
    if arguments.get("fit_params"):
        raise ValueError(
            f"On a Dask collection, fit cannot pass on {', '.join(arguments['fit_params'])}."
        )
    cluster, groups = current_cluster(), arguments.get("groups")
    with cluster.client.as_current():
        parts = pair_up(arguments["X"], arguments["y"], arguments.get("sample_weight"), groups)
    fit_bags(model, cluster, parts, groups is not None)
    return model


def require_partitioned_fit(model: Any) -> None:
    """Refuse an estimator that needs all rows in one place."""
    if not isinstance(model, Bagged):
        raise TypeError(
            f"{type(model).__name__} needs all rows on one machine, so it cannot fit a Dask "
            "collection. Forests, bagging and boosting can. If the table fits in memory, pass "
            "X.compute() inside `with ensembla.distributed.use(client):` to spread the work."
        )
