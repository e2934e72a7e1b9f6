"""Members from other libraries, which go through skops."""

import pickle

import numpy as np
import pytest
import skops.io
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ensembla
from ensembla.files.models import UntrustedTypesError
from tests.reference import forgery

X, CODES = load_iris(return_X_y=True)
Y = np.array(["a", "b", "c"])[CODES]


class Noisy(GaussianNB):
    built = 0

    def __setstate__(self, state):
        Noisy.built += 1
        super().__setstate__(state)


class OurSubclass(ensembla.DecisionTreeClassifier):
    pass


def load_trusting_all(path):
    with pytest.raises(UntrustedTypesError) as refusal:
        ensembla.load(path)
    return ensembla.load(path, trusted=refusal.value.types), refusal.value.types


def test_types_that_skops_trusts_load_without_being_named_and_without_pickle(tmp_path, monkeypatch):
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    bag = ensembla.BaggingClassifier(GaussianNB(), 3, random_state=np.random.RandomState(0))
    stack = ensembla.StackingClassifier([("linear", linear), ("bag", bag)], cv=2).fit(X, Y)
    ensembla.save(stack, tmp_path / "model")
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    loaded = ensembla.load(tmp_path / "model")
    monkeypatch.undo()
    assert (loaded.predict_proba(X) == stack.predict_proba(X)).all()


def test_untrusted_types_are_all_named_and_none_is_built(tmp_path):
    vote = ensembla.VotingClassifier([("tree", DecisionTreeClassifier()), ("noisy", Noisy())])
    ensembla.save(vote.fit(X, Y), tmp_path / "model")
    Noisy.built = 0
    with pytest.raises(UntrustedTypesError, match=r"sklearn\.tree\._tree\.Tree.*Noisy"):
        ensembla.load(tmp_path / "model")
    with pytest.raises(UntrustedTypesError, match="Tree"):
        ensembla.load(tmp_path / "model", trusted=[Noisy])
    assert Noisy.built == 0
    loaded = ensembla.load(tmp_path / "model", trusted=[Noisy, "sklearn.tree._tree.Tree"])
    assert (loaded.predict(X) == vote.predict(X)).all()


def test_lightgbm_and_xgboost(tmp_path):
    light = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=3, verbose=-1)
    extreme = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3)
    vote = ensembla.VotingClassifier([("l", light), ("x", extreme)], voting="soft").fit(X, Y)
    ensembla.save(vote, tmp_path / "model")
    assert (
        load_trusting_all(tmp_path / "model")[0].predict_proba(X) == vote.predict_proba(X)
    ).all()


@pytest.mark.parametrize(
    "model",
    [GridSearchCV(ensembla.RandomForestClassifier(3), {"max_depth": [2]}, cv=2), OurSubclass()],
    ids=["search", "subclass"],
)
def test_our_objects_inside_foreign_ones_keep_our_format(model, tmp_path):
    ensembla.save(model.fit(X, Y), tmp_path / "model")
    loaded, types = load_trusting_all(tmp_path / "model")
    assert not [name for name in types if name.startswith("ensembla.")]
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()


def test_a_function_is_stored_by_name_and_must_be_trusted(tmp_path):
    forest = ensembla.RandomForestClassifier(5, oob_score=accuracy_score).fit(X, Y)
    ensembla.save(forest, tmp_path / "model")
    assert load_trusting_all(tmp_path / "model")[0].oob_score is accuracy_score


def test_a_function_without_a_name_is_refused_at_save(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X), GaussianNB())
    with pytest.raises(ValueError, match=r"cannot be saved.*<lambda>"):
        ensembla.save(ensembla.VotingClassifier([("p", pipeline)]).fit(X, Y), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_missing_library_is_not_called_damage(tmp_path, monkeypatch):
    ensembla.save(Noisy().fit(X, Y), tmp_path / "model")
    name = f"{__name__}.Noisy"
    monkeypatch.delitem(globals(), "Noisy")
    with pytest.raises(ValueError, match="not installed"):
        ensembla.load(tmp_path / "model", trusted=[name])


def test_a_member_that_only_another_scikit_learn_reads_is_not_called_damage(tmp_path, monkeypatch):
    ensembla.save(GaussianNB().fit(X, Y), path := tmp_path / "model")
    document = forgery.opened(path)
    forgery.state(document, "Foreign")["scikit-learn"] = "1.2.3"
    forgery.write(document, path)
    assert ensembla.load(path).score(X, Y) > 0.9
    monkeypatch.setattr(skops.io, "loads", lambda *arguments: int("another layout"))
    with pytest.raises(ValueError, match=r"member from scikit-learn 1\.2\.3"):
        ensembla.load(path)
