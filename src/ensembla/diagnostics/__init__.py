"""What a model does and how well: scores, explanations, diversity and importance.

Names load on first use, so that a plain score need not import every kind of ensemble.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensembla.diagnostics.bias_variance import bias_and_variance as bias_and_variance
    from ensembla.diagnostics.calibration import calibration_curve as calibration_curve
    from ensembla.diagnostics.conformal import conformalize as conformalize
    from ensembla.diagnostics.contributions import feature_contributions as feature_contributions
    from ensembla.diagnostics.diversity import member_diversity as member_diversity
    from ensembla.diagnostics.importance import permutation_importance as permutation_importance
    from ensembla.diagnostics.margins import vote_margins as vote_margins
    from ensembla.diagnostics.size import size_curve as size_curve

_HOMES = {
    "bias_and_variance": "bias_variance",
    "calibration_curve": "calibration",
    "conformalize": "conformal",
    "feature_contributions": "contributions",
    "member_diversity": "diversity",
    "permutation_importance": "importance",
    "size_curve": "size",
    "vote_margins": "margins",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
