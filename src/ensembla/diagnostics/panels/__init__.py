"""One view of every kind of ensemble: its members, their weights, and what each one says."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from ensembla.diagnostics.panels.bags import Bag, Grove
from ensembla.diagnostics.panels.base import Panel
from ensembla.diagnostics.panels.boosted import Rounds, Steps
from ensembla.diagnostics.panels.named import Blended, Named, Vote
from ensembla.diagnostics.panels.stack import Stack

__all__ = ["Named", "Panel", "panel_of"]

# By the name of a base class, so that looking at one kind of model does not import all the others.
_VIEWS: dict[str, type[Panel]] = {
    "AdaBoost": Rounds,
    "AutoEnsemble": Blended,
    "Averaging": Grove,
    "GradientBoosting": Steps,
    "Stacking": Stack,
    "Voting": Vote,
}


def panel_of(model: Any) -> Panel:
    """Return the view of a fitted model that has one target."""
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise TypeError(f"Expected a fitted model; got {type(model).__name__}.")
    check_is_fitted(model)
    if getattr(model, "n_outputs_", 1) > 1 or isinstance(getattr(model, "classes_", 0), list):
        raise ValueError(
            "This model has several targets. Diagnostics need one; for explain, pass target=."
        )
    ours = [cls.__name__ for cls in type(model).__mro__ if cls.__module__.startswith("ensembla.")]
    view = next((_VIEWS[name] for name in ours if name in _VIEWS), Panel)
    return Bag(model) if view is Grove and "trees_" not in vars(model) else view(model)
