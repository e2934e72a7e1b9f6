"""Write model files of the current format, with what they predict, for later releases to open.

    python -m tests.files.models.make_fixtures [NAME...]

Files of a released format are never written again: they stand for those that users keep.
"""

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import ensembla
from ensembla.cli.main import run
from ensembla.files.models import FORMAT_VERSION
from tests.reference import zoo

FIXTURES = Path(__file__).with_name("fixtures")
FOLDER = FIXTURES / f"format-{FORMAT_VERSION}"
COMMAND_LINE = "command-line"


def answers(model, rows):
    """Return what a model says about the rows, as JSON holds it."""
    methods = [method for method in ("predict", "predict_proba") if hasattr(model, method)]
    return {method: getattr(model, method)(rows).tolist() for method in methods}


def automatic(role):
    """Every kind of member that the automatic ensemble may keep, each with few trees."""
    model = zoo.smooth_ensemble(role)
    X, labels, numbers = zoo.table(60)
    y = labels if role == "Classifier" else numbers
    coded = np.unique(y, return_inverse=True)[1] if role == "Classifier" else y
    names, members = ["extra_trees", "forest", "boosting"], []
    for name in names:
        (member,) = clone(model).set_params(members=[name]).fit(X, y).estimators_
        members.append(member.set_params(n_estimators=2).fit(model.schema_.encode(X), coded))
    blend = model.blend_
    floors = None if blend.floors is None else blend.floors.repeat(2)
    model.blend_ = replace(blend, weights=blend.weights.repeat(2) / 2, floors=floors)
    model.estimators_, model.estimator_names_ = (
        model.estimators_ + members,
        model.estimator_names_ + names,
    )
    return model


def foreign():
    """scikit-learn's own members, as this version of it stores them."""
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["size", "count"]),
        sparse_threshold=0,
    )
    network = MLPClassifier(3, solver="lbfgs", tol=0.1, random_state=0)
    finals = {"linear": LogisticRegression(), "bayes": GaussianNB(), "svm": SVC(), "mlp": network}
    members = [(name, make_pipeline(columns, final)) for name, final in finals.items()]
    return ensembla.StackingClassifier(members, cv=2).fit(*zoo.table(60)[:2])


def nested():
    """The ensembles that hold a list of members where the others hold trees."""
    boost = zoo.unfitted("GradientBoostingClassifier").set_params(n_estimators=2)
    members = [
        ("bag", ensembla.BaggingClassifier(boost, 2, max_features=4, random_state=0)),
        ("ada", ensembla.AdaBoostClassifier(boost, n_estimators=2, random_state=0)),
    ]
    vote = ensembla.VotingClassifier(members, voting="soft", calibrate="isotonic", cv=2)
    return vote.fit(*zoo.table()[:2])


MAKERS = {
    **{name: partial(zoo.fitted, name) for name in zoo.ESTIMATORS},
    **{f"AutoEnsemble{role}": partial(automatic, role) for role in ("Classifier", "Regressor")},
    "nested": nested,
    "scikit-learn-{}.{}".format(*sklearn.__version__.split(".")): foreign,
}


def main(names):
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not (FOLDER / "rows.parquet").exists():
        zoo.table(24, seed=1)[0].to_parquet(FOLDER / "rows.parquet")
    rows = pd.read_parquet(FOLDER / "rows.parquet")
    for name in names or [*MAKERS, COMMAND_LINE]:
        path = FOLDER / f"{name}.ensembla"
        if name == COMMAND_LINE:
            penguins = str(Path(__file__).parents[3] / "examples" / "penguins.csv")
            options = ["--method", "forest", "--set", "n_estimators=5", "--seed", "0"]
            assert run(["fit", penguins, "--target", "species", *options, "-o", str(path)]) == 0
            command = [sys.executable, "-m", "ensembla", "predict", path, penguins]
            expected = {"predict": subprocess.check_output(command, text=True).split()[1:]}
        else:
            ensembla.save(model := MAKERS[name](), path)
            expected = answers(model, rows)
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
