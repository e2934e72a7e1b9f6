from fractions import Fraction

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from ensembla.rules.impurity import IMPURITIES, split_impurity
from ensembla.rules.numbers import exact


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_matches_scikit_learn(criterion):
    model = DecisionTreeClassifier(criterion=criterion, random_state=0)
    tree = model.fit(*load_iris(return_X_y=True)).tree_
    assert IMPURITIES[criterion](tree.value[:, 0]) == pytest.approx(tree.impurity)


def test_fractions_stay_exact():
    left, right = exact([2, 1]), exact([0, 1])
    assert split_impurity(left, right) == Fraction(1, 3)
    assert split_impurity(left, right, "error") == Fraction(1, 4)


@pytest.mark.parametrize("criterion", IMPURITIES)
def test_an_empty_node_is_pure(criterion):
    assert IMPURITIES[criterion](np.zeros(3)) == 0
