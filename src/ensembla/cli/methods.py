"""The methods that can be asked for by name, each set up to work on any table."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal

import ensembla

Role = Literal["Classifier", "Regressor"]


def _make(family: str, role: Role, *members: Any, **parameters: Any) -> Any:
    return getattr(ensembla, family + role)(*members, **parameters)


def _members(role: Role) -> list[tuple[str, Any]]:
    return [
        ("forest", _make("RandomForest", role)),
        ("extra_trees", _make("ExtraTrees", role, bootstrap=True)),
        ("boosting", _make("GradientBoosting", role)),
    ]


def _voting(role: Role) -> Any:
    return _make("Voting", role, _members(role), voting="soft" if role == "Classifier" else "mean")


def _stacking(role: Role) -> Any:
    from sklearn.linear_model import LinearRegression

    # The members predict nearly alike, so free weights would be large and of opposite signs.
    final = None if role == "Classifier" else LinearRegression(positive=True)
    return _make("Stacking", role, _members(role), final, cv="oob")


METHODS: dict[str, Callable[[Role], Any]] = {
    "auto": partial(_make, "AutoEnsemble"),
    "forest": partial(_make, "RandomForest"),
    "extra-trees": partial(_make, "ExtraTrees"),
    "tree": partial(_make, "DecisionTree"),
    "bagging": partial(_make, "Bagging", n_estimators=100),
    "adaboost": partial(_make, "AdaBoost", n_estimators=200, max_depth=3),
    "gradient-boosting": partial(_make, "GradientBoosting"),
    "voting": _voting,
    "stacking": _stacking,
}
DEFAULT_METHOD = "auto"


def build(method: str, task: str, seed: int, settings: Mapping[str, Any]) -> Any:
    """An unfitted estimator. ``settings`` are its parameters, or members' as ``member__name``."""
    model = METHODS[method]("Classifier" if task == "classification" else "Regressor")
    known = model.get_params()
    for name in settings:
        if name not in known:
            nearest = get_close_matches(name, known, n=1)
            own = ", ".join(model.get_params(deep=False))
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"It has {own}."
            raise ValueError(f"{type(model).__name__} has no parameter {name!r}. {hint}")
    # Members with one seed would draw the same rows, and so be more alike than they need be.
    seeded = [name for name in known if name.rpartition("__")[2] == "random_state"]
    seeds = {name: (seed + step) % 2**32 for step, name in enumerate(seeded)}
    return model.set_params(**seeds).set_params(**settings)
