"""Bagging, stacking and voting against scikit-learn, and Breiman's 1996 bagging experiment."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from timeit import timeit
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import ensembla
from benchmarks.measure import best_time, geometric_mean, print_header, print_row
from benchmarks.tables import Table, load_tables

# Those that are not packaged or generated are used if `--data` has them.
_TABLES = ["california_housing", "diamonds", "letter", "made_friedman", "magic", "satimage"]
_BAGGING_ROWS, _STACKING_ROWS = 20_000, 8_000
# Test error in percent of one pruned tree and of 50 bagged trees, as others quote the paper.
_BREIMAN = {
    "breast_cancer": (5.9, 3.7),
    "diabetes": (25.3, 23.9),
    "glass": (30.4, 23.6),
    "ionosphere": (11.2, 7.9),
}
_PRUNING_PRICES = (0.0, 0.0025, 0.005, 0.01, 0.02, 0.04)


def run(options: Any) -> None:
    for part in (bagging, stacking, foreign_members, counting, breiman):
        part(options)


def bagging(options: Any) -> None:
    _race_header("Bagging 100 trees")
    # Starts scikit-learn's worker processes.
    ensemble.BaggingRegressor(n_jobs=options.threads).fit([[0], [1]], [0, 1])
    ratios = []
    for table in _tables(options, _TABLES, _BAGGING_ROWS):
        models = [
            _class(library, "Bagging", table)(None, 100, n_jobs=options.threads, random_state=0)
            for library in (ensembla, ensemble)
        ]
        ratios.append(_race(table, *models))
    _race_footer(ratios)


def stacking(options: Any) -> None:
    for title, cv in [("five folds", 5), ('`cv="oob"`, both with `bootstrap=True`', "oob")]:
        _race_header(f"A stack of a forest and extra trees: {title}")
        ratios = []
        for table in _tables(options, _TABLES, _STACKING_ROWS):
            shared = {"random_state": 0} | ({"bootstrap": True} if cv == "oob" else {})
            ours = _forest_stack(ensembla, table, shared, cv=cv, n_jobs=options.threads)
            # scikit-learn's forests share their work among threads, which spares it processes.
            theirs = _forest_stack(ensemble, table, shared | {"n_jobs": options.threads}, cv=5)
            ratios.append(_race(table, ours, theirs))
        _race_footer(ratios)


def foreign_members(options: Any) -> None:
    columns = "ensemble", "n_jobs", "fit", "predict", "one row", "equal predictions"
    print_header("The same scikit-learn members: times faster than scikit-learn", *columns)
    X, codes = make_classification(6_000, 20, n_informative=8, n_classes=3, random_state=0)
    y = np.array(["red", "green", "blue"], dtype=object)[codes]
    # Its Python loop over small batches holds the GIL; a loose tolerance ends it after 12 epochs.
    network = MLPClassifier((16,), batch_size=64, learning_rate_init=0.01, tol=1, random_state=0)
    members = [
        ("linear", LogisticRegression()),
        ("bayes", GaussianNB()),
        ("tree", DecisionTreeClassifier(max_depth=8, random_state=0)),
        ("network", network),
    ]
    cases = {
        # No two sets of these weights have the same sum, so nothing is tied.
        "hard vote": ("Voting", members, {"weights": [1.1, 1.2, 1.4, 1.8]}),
        "soft vote": ("Voting", members, {"voting": "soft"}),
        "stack": ("Stacking", members, {}),
        "bag of networks": ("Bagging", network, {"random_state": 0}),
    }
    for name, (family, first, parameters) in cases.items():
        for n_jobs in (None, options.threads):
            models = [
                getattr(library, f"{family}Classifier")(first, n_jobs=n_jobs, **parameters)
                for library in (ensembla, ensemble)
            ]
            fit = _times_faster([partial(model.fit, X, y) for model in models], 8)
            asked = [
                _times_faster([partial(model.predict, rows) for model in models], 0.5)
                for rows in (X, X[:1])
            ]
            same = np.equal(*(model.predict(X) for model in models)).mean()
            equal = "other draws" if family == "Bagging" else f"{same:.2%}"
            print_row(name, n_jobs, fit, *asked, equal)


def _times_faster(ours_and_theirs: list[Callable[[], Any]], budget: float) -> float:
    """Return the median ratio of turns, in which each goes first as often as the other.

    The two differ by less than the machine's speed drifts, so only neighbouring times compare.
    """
    ours, theirs = ours_and_theirs
    ratios, end = [], perf_counter() + budget
    while len(ratios) < 3 or perf_counter() < end:
        times = [timeit(work, number=1) for work in (ours, theirs, theirs, ours)]
        ratios.append((times[1] + times[2]) / (times[0] + times[3]))
    return float(np.median(ratios))


class _Recorded(ClassifierMixin, BaseEstimator):
    """Repeats a column of X as its prediction, so that only the count takes time."""

    def __init__(self, column: int) -> None:
        self.column = column

    def fit(self, X: np.ndarray, y: np.ndarray) -> "_Recorded":
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.column]


def counting(options: Any) -> None:
    columns = "members", "classes", "ours, s", "scikit-learn, s", "times faster", "equal"
    print_header("Counting a hard vote over a million rows", *columns)
    for n_members, n_classes in [(3, 2), (5, 3), (15, 10)]:
        votes = np.random.default_rng(0).integers(0, n_classes, (n_members, 1_000_000)).T
        members = [(f"m{column}", _Recorded(column)) for column in range(n_members)]
        fitting = votes[:n_classes], np.arange(n_classes)
        ours = ensembla.VotingClassifier(members).fit(*fitting)
        our_time = best_time(partial(ours.predict, votes))[0]
        theirs = ensemble.VotingClassifier(members).fit(*fitting)
        their_time, expected = best_time(partial(theirs.predict, votes))
        equal = (ours.set_params(tie_break="first_class").predict(votes) == expected).mean()
        print_row(n_members, n_classes, our_time, their_time, their_time / our_time, f"{equal:.2%}")


def breiman(options: Any) -> None:
    columns = "table", "full tree", "pruned tree", "50 bagged trees", "Breiman: pruned → bagged"
    print_header("Breiman's experiment: test error in percent over 100 splits of 90/10", *columns)
    if not options.data:
        print_row(f"needs `--data` with {', '.join(_BREIMAN)}", "", "", "", "")
    for table in _tables(options, list(_BREIMAN), options.max_rows):
        X, y = table.natural_input(), table.y
        errors = []
        for seed, (train, test) in enumerate(ShuffleSplit(100, random_state=0).split(X)):
            price = _pruning_price(X[train], y[train])
            models = (
                ensembla.DecisionTreeClassifier(random_state=seed),
                ensembla.DecisionTreeClassifier(ccp_alpha=price, random_state=seed),
                ensembla.BaggingClassifier(None, 50, voting="hard", random_state=seed),
            )
            errors.append([_error(model, X, y, train, test) for model in models])
        means, spreads = 100 * np.mean(errors, axis=0), 100 * np.std(errors, axis=0) / 100**0.5
        cells = (f"{mean:.1f} ± {spread:.1f}" for mean, spread in zip(means, spreads, strict=True))
        print_row(table.name, *cells, "{} → {}".format(*_BREIMAN[table.name]))


def _pruning_price(X: np.ndarray, y: np.ndarray) -> float:
    """Choose `ccp_alpha` by cross-validation within the training rows."""
    folds = list(KFold(5).split(X))

    def error(price: float) -> float:
        tree = ensembla.DecisionTreeClassifier(ccp_alpha=price, random_state=0)
        return sum(_error(tree, X, y, *fold) for fold in folds)

    return min(reversed(_PRUNING_PRICES), key=error)


def _error(model: Any, X: np.ndarray, y: np.ndarray, train: Any, test: Any) -> float:
    return float((model.fit(X[train], y[train]).predict(X[test]) != y[test]).mean())


def _tables(options: Any, names: list[str], max_rows: int) -> Iterator[Table]:
    """Yield tables as numbers, which is all that scikit-learn's trees take."""
    if options.tables:
        names = options.tables if names is _TABLES else [n for n in names if n in options.tables]
    if names:
        chosen = {"tables": names, "max_rows": min(max_rows, options.max_rows)}
        yield from map(Table.coded, load_tables(Namespace(**vars(options) | chosen)))


def _class(library: Any, family: str, table: Table) -> Any:
    return getattr(library, family + ("Classifier" if table.is_classification else "Regressor"))


def _forest_stack(library: Any, table: Table, shared: dict[str, Any], **parameters: Any) -> Any:
    families = "RandomForest", "ExtraTrees"
    members = [(family, _class(library, family, table)(**shared)) for family in families]
    return _class(library, "Stacking", table)(members, **parameters)


def _race_header(title: str) -> None:
    times = "our fit, s", "scikit-learn, s", "times faster"
    print_header(title, "table", "training rows", *times, "our score", "its score")


def _race(table: Table, ours: Any, theirs: Any) -> float:
    train, test = table.split()
    X = train.natural_input()
    # Loads the compiled kernels.
    ours.fit(X, train.y)
    times = [best_time(partial(model.fit, X, train.y))[0] for model in (ours, theirs)]
    scores = [f"{test.score(model.predict(test.natural_input())):.3f}" for model in (ours, theirs)]
    print_row(table.name, f"{len(X):,}", *times, times[1] / times[0], *scores)
    return times[1] / times[0]


def _race_footer(ratios: list[float]) -> None:
    print_row("**geometric mean**", "", "", "", geometric_mean(ratios), "", "")
