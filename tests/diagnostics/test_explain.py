"""Explanations add up to what the model really gives, and read in the user's own terms."""

import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.special import logit
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import ensembla as en
from tests.reference.models import BUILDS, fitted, rows


def own_result(model, X, scale):
    """Ask the model itself for the quantity that an explanation says it adds up to."""
    if scale in ("value", "logarithm of the value"):
        return model.predict(X) if scale == "value" else np.log(model.predict(X))
    if scale == "share of the vote" and hasattr(model, "vote_totals"):
        return model.vote_totals(X) / model.estimator_weights_.sum()
    if scale == "score":
        return model.decision_function(X)
    shares = model.predict_proba(X) if hasattr(model, "predict_proba") else model.vote_shares(X)
    if scale == "log-odds":
        return logit(shares[:, 1])
    return np.log(shares) if scale == "log probability" else shares


@pytest.mark.parametrize("name", BUILDS)
def test_the_parts_add_up_to_the_models_own_output(name, tmp_path):
    model, (X, _) = fitted(name), rows(name, 40, seed=1)
    told = en.explain(model, X[X.columns[::-1]])
    expected = own_result(model, X, told.scale).reshape(len(X), -1)
    np.testing.assert_allclose(told.base + told.parts.sum(axis=1), expected, atol=1e-9)
    assert told.prediction.tolist() == pytest.approx(model.predict(X).tolist())
    assert told.votes.shape == (40, len(told.members))
    assert str(told.prediction[7])[:3] in told.text(7).splitlines()[0]
    assert len(str(told).splitlines()) < 150
    assert json.loads(json.dumps(told.to_dict(7), default=str))["total"] == pytest.approx(
        expected[7]
    )
    assert told.plot(7, Figure().add_subplot()).patches


def test_a_vote_by_hand():
    X, y = [[0], [1]], ["no", "yes"]
    pool = [
        (name, en.DecisionTreeClassifier().fit(X, y[::way]))
        for name, way in zip("abc", (1, 1, -1), strict=True)
    ]
    vote = en.VotingClassifier(pool, weights=[1, 1, 2], prefit=True).fit(X, y)
    told = en.explain(vote, [[1]])
    assert told.votes.tolist() == [["yes", "yes", "no"]]
    assert told.parts.tolist() == [[[0, 0.25], [0, 0.25], [0.5, 0]]]
    assert told.agreement.tolist() == [0.5]
    assert "a tie" in told.text()
    assert "2 of 3 members agree, with 50% of the weight" in told.text()


def test_log_odds_are_printed_for_the_predicted_class():
    told = en.explain(fitted("two boosting"), rows("two", seed=1)[0])
    row = int(told.total.argmin())
    assert "log-odds of False" in told.text(row)
    assert re.findall(r"total +(\S+)", told.text(row)) == [f"{-told.total[row, 0]:.3f}"] * 2


def test_members_say_what_they_say_alone():
    forest, (X, _) = fitted("value forest"), rows("value", 20, seed=1)
    alone = np.column_stack([tree.predict(X) for tree in forest.estimators_])
    told = en.explain(forest, X)
    np.testing.assert_array_equal(told.votes, alone)
    np.testing.assert_allclose(told.spread, alone.std(axis=1))


def test_a_stack_credits_no_member_that_its_final_model_ignores():
    X, y = rows("value")
    final = en.DecisionTreeRegressor(max_depth=1)
    stack = BUILDS["value stack"]().set_params(final_estimator=final).fit(X, y)
    used = stack.final_estimator_.tree_.feature[0]
    assert np.flatnonzero(en.explain(stack, X).parts.any(axis=(0, 2))).tolist() == [used]


def holds(value, condition):
    """Read a printed condition back, and test a value against it."""
    if condition[0] in "≤>":
        cut = (
            type(value)(condition[2:])
            if isinstance(value, int | float)
            else pd.Timestamp(condition[2:])
        )
        return (value <= cut) == (condition[0] == "≤")
    if condition == "is not missing":
        return True
    return str(value).lower() in re.split(", | or ", condition.removeprefix("is ").lower())


@pytest.mark.parametrize(
    "name", ["three forest", "value extra trees", "three boosting", "value adaboost"]
)
def test_every_step_of_a_path_is_true_of_the_users_row(name):
    model, (X, _) = fitted(name), rows(name, 12, seed=1)
    told, columns = en.explain(model, X), set()
    for row, member in np.ndindex(len(X), 6):
        for step in told.path(member, row).steps:
            cell = X[step.column].iloc[row]
            columns.add(step.column)
            if pd.isna(cell):
                assert step.value is None
            elif step.column == "serial":  # an unseen huge integer is read as its nearest seen one
                assert holds(step.value, step.condition)
            else:
                assert step.value == cell
                assert holds(step.value, step.condition), step
    assert len(columns) >= 4


def test_a_path_is_the_one_that_the_tree_takes():
    tree, (X, _) = fitted("three tree"), rows("three", 30, seed=1)
    told, passed = en.explain(tree, X), tree.decision_path(X)
    for row in range(len(X)):
        expected = [X.columns[tree.tree_.feature[node]] for node in passed[row].indices[:-1]]
        assert [step.column for step in told.path(0, row).steps] == expected
        assert told.path(0, row).leaf.startswith(told.prediction[row])


@pytest.mark.parametrize("low", [1.0000001, 1_700_000_000.0, 1e-300])
def test_a_threshold_has_enough_digits_to_part_close_values(low):
    X = np.array([[low], [low * (1 + 1e-9)]])
    told = en.explain(en.DecisionTreeClassifier().fit(X, [0, 1]), X)
    assert all(holds(X[row, 0].item(), told.path(0, row).steps[0].condition) for row in (0, 1))


def test_the_automatic_ensembles_trees_speak_of_the_users_columns():
    X, y = rows("three")
    model = en.AutoEnsembleClassifier(members=["forest"], random_state=0).fit(X, y)
    inner = en.explain(model, X[:20]).inside("forest")
    np.testing.assert_allclose(inner.output, model.member_outputs(X[:20])["forest"])
    assert set(inner.prediction) <= set(y)
    assert any("Oslo" in step.condition for at in range(9) for step in inner.path(at).steps)


def test_an_automatic_ensemble_without_members():
    X = np.random.default_rng(0).random((200, 2))
    model = en.AutoEnsembleRegressor(members=["forest"], random_state=0).fit(X, np.ones(200))
    assert "No member" in en.explain(model, X[:1]).text() or model.estimators_
    assert en.explain(model, X[:1]).total[0, 0] == pytest.approx(1)


def test_a_large_ensemble_is_summarised_unless_all_are_asked_for():
    X, y = rows("three")
    told = en.explain(
        en.RandomForestClassifier(300, random_state=0).fit(X, y), pl.from_pandas(X[:1])
    )
    assert len(told.text().splitlines()) < 45
    assert "tree 299" in told.text(every_member=True)


def test_one_target_of_several():
    X, labels = rows("three")
    forest = en.RandomForestClassifier(5).fit(
        X, np.column_stack([labels == "low", labels == "top"])
    )
    np.testing.assert_allclose(en.explain(forest, X, target=1).total, forest.predict_proba(X)[1])
    with pytest.raises(ValueError, match="target="):
        en.explain(forest, X)


def test_what_cannot_be_explained_is_named():
    X, _ = rows("three")
    with pytest.raises(NotFittedError):
        en.explain(en.RandomForestClassifier(), X)
    with pytest.raises(TypeError, match="got a Ridge"):
        en.explain(Ridge().fit([[0], [1]], [0, 1]), [[0]])
    with pytest.raises(ValueError, match="'town'"):
        en.explain(fitted("three forest"), X.drop(columns="town"))
    with pytest.raises(ValueError, match="forest, tree, near"):
        en.explain(fitted("three stack"), X[:1]).inside("boost")
    with pytest.raises(ValueError, match="0 to 14"):
        en.export_text(fitted("three forest"), 15)


def test_a_printed_tree():
    X = pd.DataFrame({"town": ["Oslo", "Oslo", "Lima", "Lima", "Lima"], "age": [1, 9, 1, 2, 9]})
    tree = en.DecisionTreeRegressor().fit(X, [50, 50, 1, 1, 7])
    assert en.export_text(tree).splitlines() == [
        "all rows → 21.8 (5 rows)",
        "├─ town is Lima *",
        "│  ├─ age ≤ 5.5 * → 1 (2 rows)",
        "│  └─ age > 5.5 → 7 (1 row)",
        "└─ town is Oslo → 50 (2 rows)",
        "* Missing values go this way.",
    ]
    assert "→ 3 (3 rows), split further" in en.export_text(tree, max_depth=1)


def test_names_stay_text_in_print_and_in_plots():
    X = pd.DataFrame({"$\\bad{$ \x1b[2J": [0, 1, 2, 3]})
    tree = en.DecisionTreeClassifier().fit(X, ["$a^$", "$a^$", "b\nc", "b\nc"])
    assert "\x1b" not in en.export_text(tree) + en.explain(tree, X).text()
    figure = Figure()
    boxes = en.plot_tree(tree, ax=figure.add_subplot()).texts
    figure.draw_without_rendering()
    assert sum("≤ 1.5" in box.get_text() for box in boxes) == 1


@pytest.mark.parametrize("name", ["three forest", "two stack", "value auto", "value adaboost"])
def test_a_notebook_shows_a_summary(name):
    shown = fitted(name)._repr_mimebundle_()["text/html"].partition("</table>")[0]
    assert "3 number, 2 category" in shown
    assert re.search("15 trees|forest, tree, near|held-out rmse|trees, ", shown)
    assert "ensembla-summary" not in BUILDS[name]()._repr_html_()


def test_a_notebook_shows_labels_as_text():
    shown = en.DecisionTreeClassifier().fit([[0], [1]], ["<blink>", "c"])._repr_html_()
    assert "&lt;blink&gt;, c" in shown
    assert "<blink>" not in shown
