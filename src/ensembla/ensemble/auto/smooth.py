"""Members that are not made of trees: a linear model, a kernel model and a small network.

Trees cut along one column at a time, so these make other mistakes, which is what an ensemble needs.
Once fitted, each is a few plain arrays, whatever the version of scikit-learn that found them.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ensembla.ensemble.auto.algebra import steady_algebra
from ensembla.ensemble.auto.features import Features, learn_features
from ensembla.ensemble.forest import ExtraTreesClassifier, ExtraTreesRegressor
from ensembla.ensemble.outputs import one_hot
from ensembla.ensemble.training import Training, read_training
from ensembla.runtime.threads import raise_if_stopped, run_tasks, thread_count

Layer = tuple[np.ndarray, np.ndarray]  # (inputs, outputs) factors, and a constant per output

_BLOCK_ROWS = 1024
_MOST_LEVELS = {"linear": 20_000, "kernel": 32, "network": 32}
# A kernel model estimates class shares; this makes them about as steep as log-odds.
_SHARE_TO_SCORE = 5.0
_HIDDEN = (96, 48)
_RELEVANCE_ROWS = 5000


class Smooth(BaseEstimator):
    """Learns from an encoded matrix whose columns have `n_levels`, 0 for a number.

    A row's `features_`, or exp(-their distance to each of `landmarks_`) if there are any, pass
    through `layers_`, with negative values set to 0 between layers. A classifier takes the softmax
    of the result. A regressor clips it to `bounds_`, and takes exp of it if `link` is "log".

    `effort` is the most solver steps of a linear model, the most landmarks of a kernel model, or a
    network's passes over the rows. With `weigh_columns`, each column counts as much as a small
    forest finds that it matters.
    """

    features_: Features
    landmarks_: np.ndarray | None
    layers_: list[Layer]

    def __init__(
        self,
        kind: str = "linear",
        n_levels: tuple[int, ...] = (),
        *,
        penalty: float = 1.0,
        effort: int = 100,
        weigh_columns: bool = False,
        link: str = "identity",
        random_state: int | None = None,
    ) -> None:
        self.kind = kind
        self.n_levels = n_levels
        self.penalty = penalty
        self.effort = effort
        self.weigh_columns = weigh_columns
        self.link = link
        self.random_state = random_state

    def _fit_layers(self, data: Training) -> None:
        """`data.y` is standardised, unless it holds classes."""
        self.n_features_in_, self.landmarks_ = data.X.shape[1], None
        relevance = self._relevance(data) if self.weigh_columns else None
        softened = self.kind != "linear"
        self.features_ = learn_features(
            data.X, self.n_levels, _MOST_LEVELS[self.kind], softened, relevance
        )
        n_outputs = 1 if data.classes is None else len(data.classes)
        if not self.features_.gains.any() or np.ptp(data.y) == 0:
            sizes = np.ones(1) if data.codes is None else np.bincount(data.codes, data.weights)
            self.layers_ = [(np.zeros((len(self.features_.gains), n_outputs)), np.log(sizes))]
            return
        fit = {"linear": self._linear, "kernel": self._kernel, "network": self._network}[self.kind]
        with steady_algebra():
            *hidden, last = fit(replace(data, X=self.features_.apply(data.X, dense=softened)))
        if len(last[1]) < n_outputs:  # scikit-learn gives two classes one score
            last = np.pad(last[0], ((0, 0), (1, 0))), np.pad(last[1], (1, 0))
        self.layers_ = [
            (np.array(a, float, order="C"), b.astype(float)) for a, b in (*hidden, last)
        ]

    def _relevance(self, data: Training) -> np.ndarray:
        family = ExtraTreesRegressor if data.codes is None else ExtraTreesClassifier
        forest = family(
            40,
            bootstrap=True,
            max_samples=min(len(data), _RELEVANCE_ROWS),
            max_features=min(0.3, 100 / data.X.shape[1]),
            min_samples_leaf=3,
            categorical_features=np.array(self.n_levels) > 0,
            random_state=self.random_state,
        )
        shares = forest.fit(data.X, data.y, data.weights).feature_importances_
        return np.sqrt(shares * len(shares))

    def _linear(self, data: Training) -> list[Layer]:
        from sklearn.linear_model import LogisticRegression, Ridge

        model = (Ridge if data.codes is None else LogisticRegression)(max_iter=self.effort)
        # Lighter rows act as a heavier penalty, whose parameter differs between releases.
        weights = np.ones(len(data)) if data.weights is None else data.weights
        model.fit(data.X, data.y, sample_weight=weights / self.penalty)
        return [(np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_))]

    def _kernel(self, data: Training) -> list[Layer]:
        """Kernel ridge regression, on a sample of the rows as landmarks if they are many."""
        # Distances are in units of the typical one.
        unit = np.sqrt(2 * data.X.var(axis=0).sum()) or 1.0
        self.features_ = replace(self.features_, gains=self.features_.gains / unit)
        rows, weights = data.X / unit, np.ones(len(data)) if data.weights is None else data.weights
        targets = data.y[:, None]
        if data.codes is not None:
            targets = _SHARE_TO_SCORE * one_hot(data.codes, int(data.codes.max()) + 1)
        means = np.average(targets, axis=0, weights=weights)
        chosen = np.random.default_rng(self.random_state).permutation(len(rows))[: self.effort]
        self.landmarks_ = landmarks = rows[chosen]
        system = _closeness(landmarks, landmarks)
        diagonal = np.diag_indices(len(system))
        if len(chosen) == len(rows):
            system[diagonal] += self.penalty / weights[chosen]
            sums = targets[chosen] - means
        else:
            system[diagonal] += 1e-4  # landmarks may be equal
            system *= self.penalty
            sums = np.zeros((len(system), len(means)))
            for block in _blocks(len(rows)):
                raise_if_stopped()
                roots = np.sqrt(weights[block, None])
                near = _closeness(rows[block], landmarks)
                near *= roots
                system += near.T @ near
                sums += near.T @ (roots * (targets[block] - means))
        return [(cho_solve((np.linalg.cholesky(system).T, False), sums), means)]

    def _network(self, data: Training) -> list[Layer]:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        batch = min(len(data), int(np.clip(len(data) // 8, 64, 256)))
        network = (MLPRegressor if data.codes is None else MLPClassifier)(
            hidden_layer_sizes=_HIDDEN,
            # scikit-learn applies its penalty to each batch; ours is for the table.
            alpha=self.penalty * batch / len(data),
            batch_size=batch,
            learning_rate_init=0.01,
            random_state=np.random.RandomState(self.random_state),
        )
        X, y = data.X.astype(np.float32), data.y.astype(np.float32)
        extras = {} if data.codes is None else {"classes": np.unique(y)}
        # The mean of the later passes' parameters is steadier than the last pass's.
        later = []
        for done in range(self.effort):
            raise_if_stopped()
            network.partial_fit(X, y, sample_weight=data.weights, **extras)
            if done >= self.effort * 2 // 3:
                later.append([array.copy() for array in network.coefs_ + network.intercepts_])
        means = [np.mean(arrays, axis=0) for arrays in zip(*later, strict=True)]
        return list(zip(means[: len(means) // 2], means[len(means) // 2 :], strict=True))

    def _scores(self, matrix: np.ndarray) -> np.ndarray:
        def of_block(block: slice) -> np.ndarray:
            values = self.features_.apply(matrix[block], dense=self.kind != "linear")
            if self.landmarks_ is not None:
                values = _closeness(values, self.landmarks_)
            for factors, constants in self.layers_[:-1]:
                values = np.maximum(values @ factors + constants, 0)
            return values @ self.layers_[-1][0] + self.layers_[-1][1]

        with steady_algebra():
            return np.vstack(run_tasks(of_block, _blocks(len(matrix)), thread_count(None)))


class SmoothClassifier(ClassifierMixin, Smooth):
    """A smooth member that gives class probabilities."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        """Learn from an encoded matrix."""
        data = read_training(X, y, sample_weight, classify=True)
        assert data.codes is not None
        self.classes_ = data.classes
        self._fit_layers(replace(data, y=data.codes))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return each class's probability."""
        return softmax(self._scores(X), axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the most probable class."""
        return np.asarray(self.classes_).take(self._scores(X).argmax(axis=1))


class SmoothRegressor(RegressorMixin, Smooth):
    """A smooth member that predicts a number."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        """Learn from an encoded matrix."""
        data = read_training(X, y, sample_weight, classify=False)
        y = np.log(data.y) if self.link == "log" else data.y
        centre, span = y.mean(), np.ptp(y) or 1.0
        scale = span * (((y - centre) / span).std() or 1.0)
        self._fit_layers(replace(data, y=(y - centre) / scale))
        factors, constants = self.layers_[-1]
        self.layers_[-1] = factors * scale, constants * scale + centre
        self.bounds_ = np.array([y.min(), y.max()])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return each row's value."""
        values = self._scores(X)[:, 0].clip(*self.bounds_)
        return np.exp(values) if self.link == "log" else values


def _blocks(n_rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows or 1, _BLOCK_ROWS)]


def _closeness(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return exp(-distance), which unlike a Gaussian kernel works over a wide range of scales."""
    table = rows @ (-2 * landmarks.T)
    # The constant keeps the root of a distance of 0 from magnifying rounding errors.
    table += np.einsum("ij,ij->i", rows, rows)[:, None] + 1e-6
    table += np.einsum("ij,ij->i", landmarks, landmarks)
    np.sqrt(table, out=table)
    return np.exp(np.negative(table, out=table), out=table)
