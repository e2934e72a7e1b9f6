"""Single decision trees."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from ensembla.inputs.estimator import replacing_fit
from ensembla.inputs.parameters import columns_per_split, draw_seeds
from ensembla.inputs.targets import row_weights
from ensembla.runtime.threads import thread_count
from ensembla.tree.averaging import Averaging, AveragingClassifier, AveragingRegressor
from ensembla.tree.paths import paths_to
from ensembla.tree.pruning import pruning_path
from ensembla.tree.recipe import CRITERIA, make_recipe
from ensembla.tree.sampling import plan_sampling
from ensembla.tree.structure import TreeStructure
from ensembla.tree.trees import Trees

TREE_PARAMETERS = """
    criterion : str
        What a split lowers: "gini", "entropy" or "log_loss" for classes; "squared_error",
        "absolute_error" or "poisson" for numbers.
    max_depth : int or None
        The most splits on any path.
    min_samples_split, min_samples_leaf : int or float
        The fewest distinct rows in a node that is split, and in a leaf; a float is a share of all.
    min_weight_fraction_leaf : float
        The least share of the total weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None
        How many randomly drawn columns each split chooses from.
    max_leaf_nodes : int or None
        If given, the best splits are made first, up to this many leaves.
    min_impurity_decrease : float
        The least fall in the tree's impurity that a split must bring.
    ccp_alpha : float
        The price of a leaf in minimal cost-complexity pruning.
    monotonic_cst : sequence of -1, 0 and 1, or None
        For each column, whether the prediction (or the second class's probability) may only fall,
        is free, or may only rise.
    categorical_features : "from_dtype", None, mask, or list of names or positions
        Which columns are categories. Text columns always are.
    class_weight : dict, "balanced" or None
        For classifiers, a factor for the weight of each class's rows.
    random_state : int, generator or None
        The same seed gives the same model, bit for bit, on any number of threads.
"""


def _as_given(X: Any, check_input: bool) -> Any:
    return X if check_input or scipy.sparse.issparse(X) else np.asarray(X)


class BaseDecisionTree(Averaging):
    """What the classifier and the regressor share."""

    criterion: str
    max_features: Any
    random_state: Any
    categorical_features: Any

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}

    @replacing_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. A row of weight 0 is as good as absent.

        Here and in other methods, `check_input=False` takes `X` as an array, without column names.
        """
        matrix = self._learn_schema(_as_given(X, check_input), self.categorical_features)
        n_rows = matrix.shape[0]
        outputs = self._read_outputs(y, n_rows)
        weights = outputs.weigh(
            getattr(self, "class_weight", None), row_weights(sample_weight, n_rows)
        )
        data = self.schema_, matrix, outputs, plan_sampling(n_rows, weights)
        recipe = make_recipe(self, *data, alone=True, n_threads=thread_count(None))
        self._adopt_outputs(outputs.classes, len(outputs.widths))
        self._adopt_trees(recipe.grow(draw_seeds(self.random_state, 1)))
        return self

    def as_member(self, tree: Trees, owner: Any, classes: list[np.ndarray], **changes: Any) -> Self:
        """Return a fitted copy that holds one tree grown by the ensemble `owner`."""
        member = type(self)(**{**self.get_params(deep=False), **changes})
        member._adopt_schema(owner.schema_, hasattr(owner, "feature_names_in_"))
        member._adopt_outputs(classes, len(classes) or tree.width)
        member.trees_ = tree
        return member

    @cached_property
    def tree_(self) -> TreeStructure:
        """The nodes, in the arrays that scikit-learn documents."""
        self._require_fitted("trees_")
        criterion = CRITERIA[self.criterion]
        return TreeStructure(self.trees_, criterion, self._widths, self.schema_.n_levels)

    @property
    def max_features_(self) -> int:
        """The number of columns that each split chooses from."""
        self._require_fitted("trees_")
        return columns_per_split(self.max_features, self.n_features_in_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. It flatters columns with many values."""
        return self.tree_.compute_feature_importances()

    def get_depth(self) -> int:
        """Return the number of splits on the longest path."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """Predict each row's value, or its first most probable class."""
        return super().predict(_as_given(X, check_input))

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        """Return the node at which each row ends."""
        return self._predictor.leaves(self._encode(_as_given(X, check_input)))[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> scipy.sparse.csr_matrix:
        """Return a sparse (rows, nodes) matrix that marks the nodes each row passes."""
        leaves = self.apply(X, check_input)
        return paths_to(self.trees_, leaves)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Return the `ccp_alphas` at which a full tree shrinks, and its `impurities` at each."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning_path(full.tree_)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class DecisionTreeClassifier(AveragingClassifier, BaseDecisionTree):
    __doc__ = f"""A classification tree that tries every cut of a numeric column.

    Parameters
    ----------
    splitter : "best" or "random"
        Whether each column offers its best cut, or one drawn at random.{TREE_PARAMETERS}"""

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Return each class's probability, ordered as `classes_`; a list if several outputs."""
        return super().predict_proba(_as_given(X, check_input))


class DecisionTreeRegressor(AveragingRegressor, BaseDecisionTree):
    __doc__ = f"""A regression tree that tries every cut of a numeric column.

    Parameters
    ----------
    splitter : "best" or "random"
        Whether each column offers its best cut, or one drawn at random.{TREE_PARAMETERS}"""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())
