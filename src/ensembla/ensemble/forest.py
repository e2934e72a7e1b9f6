"""Random forests (Breiman, 2001) and extremely randomised trees (Geurts and others, 2006)."""

from typing import Any

from ensembla.ensemble.forest_base import ForestClassifier, ForestRegressor
from ensembla.tree.decision_tree import TREE_PARAMETERS

_SEARCH = """

    In a node with over 64 rows and values, a column's cut is found by closing in on the best of 64,
    and may not be its very best. `DecisionTreeClassifier` and `DecisionTreeRegressor` try them all.
"""

_FOREST_PARAMETERS = """
    n_estimators : int
        The number of trees.
    bootstrap : bool
        Whether each tree learns from rows drawn with replacement, in proportion to their weight.
    max_samples : int, float or None
        How many rows, or groups, a bootstrap draws; a float is a share of all.
    oob_score : bool or callable
        Whether to score each row by the trees that left it out. The score is accuracy or R², or
        `oob_score(y_true, y_predicted)`.
    voting : "soft" or "hard"
        For classifiers, whether to average the leaves' class shares or count the trees' verdicts.
    n_jobs : int or None
        The number of threads; None uses every free core.
    verbose : int
        1 shows a progress bar.
    warm_start : bool
        Whether `fit` keeps the trees it has and adds to them."""

_FOREST_ATTRIBUTES = """
    Attributes
    ----------
    oob_score_ : float
        The out-of-bag score.
    oob_decision_function_, oob_prediction_ : ndarray
        Out-of-bag probabilities or values; NaN for a row that no tree left out.
    oob_coverage_ : float
        The share of rows that have an out-of-bag prediction.
"""


class RandomForestClassifier(ForestClassifier):
    __doc__ = f"""A random forest that predicts classes.{_SEARCH}
    Parameters
    ----------{_FOREST_PARAMETERS}{TREE_PARAMETERS}{_FOREST_ATTRIBUTES}"""

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        voting: str = "soft",
    ) -> None:
        self._keep_parameters(locals())


class RandomForestRegressor(ForestRegressor):
    __doc__ = f"""A random forest that predicts numbers.{_SEARCH}
    Parameters
    ----------{_FOREST_PARAMETERS}{TREE_PARAMETERS}{_FOREST_ATTRIBUTES}"""

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesClassifier(ForestClassifier):
    __doc__ = f"""A forest that predicts classes, in which each column offers one random cut.

    Parameters
    ----------{_FOREST_PARAMETERS}{TREE_PARAMETERS}{_FOREST_ATTRIBUTES}"""

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        voting: str = "soft",
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesRegressor(ForestRegressor):
    __doc__ = f"""A forest that predicts numbers, in which each column offers one random cut.

    Parameters
    ----------{_FOREST_PARAMETERS}{TREE_PARAMETERS}{_FOREST_ATTRIBUTES}"""

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())
