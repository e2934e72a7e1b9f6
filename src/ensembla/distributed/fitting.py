"""`fit` on a Dask collection: which estimators can, and by what means."""

from typing import Any

from sklearn.base import clone, is_classifier

from ensembla.distributed import boosting
from ensembla.distributed.bags import fit_bags
from ensembla.distributed.cluster import Cluster, current_cluster
from ensembla.distributed.partitions import pair_up
from ensembla.distributed.unseen import Unseen
from ensembla.ensemble.adaboost.base import AdaBoost
from ensembla.ensemble.bagged import Bagged
from ensembla.ensemble.gradient_base import GradientBoosting

_VALIDATION = "X_val", "y_val", "sample_weight_val"


class NeedsAllRowsError(ValueError):
    """A model, or a setting, cannot work on partitions."""

    @property
    def cause(self) -> str:
        """The reason, without advice."""
        return f"{self.args[0]} needs all rows on one machine"

    def __str__(self) -> str:
        return (
            f"{self.cause}, so it cannot fit a Dask collection. Forests, bagging and boosting can, "
            "at their default settings. If the table fits in memory, pass X.compute()."
        )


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
    fit_parts(model, cluster, parts, groups is not None, tuple(map(arguments.get, _VALIDATION)))
    return model


def fit_parts(
    model: Any, cluster: Cluster, parts: list[Any], grouped: bool, validation: Any = (None,) * 3
) -> Unseen | None:
    """Fit on lazy `Given` partitions. Return the out-of-bag predictions, if there are any."""
    if isinstance(model, Bagged):
        return fit_bags(model, cluster, parts, grouped)
    by = boosting.fit_adaboost if isinstance(model, AdaBoost) else boosting.fit_gradient_boosting
    by(model, cluster, parts, validation)
    return None


def require_partitioned_fit(model: Any) -> None:
    """Refuse an estimator that needs all rows in one place, before any row is read."""
    if isinstance(model, GradientBoosting):
        if not is_classifier(model) and clone(model)._choose_loss(None).refits_leaves:
            raise NeedsAllRowsError(f"loss={vars(model)['loss']!r}")
    elif isinstance(model, AdaBoost):
        if not clone(model)._read_parameters():
            raise NeedsAllRowsError("AdaBoost over anything but Ensembla's shallow trees")
        if model.keep_weights:
            raise NeedsAllRowsError("keep_weights=True")
    elif not isinstance(model, Bagged):
        raise NeedsAllRowsError(type(model).__name__)
