"""Split any estimator's error into bias and variance, by fitting it on bootstrap samples."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from ensembla.ensemble.dispatch import dispatch
from ensembla.ensemble.members import fit_member
from ensembla.ensemble.outputs import member_output
from ensembla.ensemble.training import Training, read_training, take
from ensembla.inputs.parameters import draw_seeds, real_number, whole_number
from ensembla.rules.vote import hard_vote


@dataclass(frozen=True)
class BiasVariance:
    """`loss` = `bias` + `net_variance`, as a mean squared error or an error rate.

    Attributes
    ----------
    loss : the mean loss of a model fitted on one sample.
    bias : the loss of the models' mean or commonest prediction. It includes the noise in `y`.
    variance : the mean loss of one model's prediction against that main prediction.
    net_variance : what the variance costs. With classes it is less than `variance`, since straying
        from a wrong main prediction can be right (Domingos, 2000).
    """

    loss: float
    bias: float
    variance: float
    net_variance: float
    measure: str

    def plot(self, ax: Any = None, name: str = "model") -> Any:
        """Draw a bar of the two parts. Draw several results on one `ax` to compare them."""
        from ensembla.plots import bars

        return bars.bias_and_variance(ax, name, self.bias, self.net_variance, self.measure)


class _Split(NamedTuple):
    learn: Training
    test: Any


@dataclass(frozen=True, eq=False)
class _Round:
    estimator: Any
    number: int
    seed: int

    def __call__(self, split: _Split) -> np.ndarray:
        units = np.unique(split.learn.units, return_inverse=True)[1]
        n_units = units.max() + 1
        drawn = np.random.default_rng(self.seed).integers(n_units, size=n_units)
        rows = np.repeat(np.arange(len(units)), np.bincount(drawn, minlength=n_units)[units])
        model = fit_member(self.estimator, self.number, split.learn.take(rows), seed=self.seed)
        return member_output(model, self.number, "predict", split.test, split.learn.classes)


def bias_and_variance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    n_rounds: int = 50,
    test_size: float = 0.25,
    groups: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> BiasVariance:
    """Hold out some rows, and predict them with copies fitted on bootstrap samples of the others.

    Parameters
    ----------
    estimator : classifier or regressor, of any library
    n_rounds : int
        The number of copies.
    test_size : float
        The share of the rows, or of the groups, that is held out.
    groups : array or None
        Rows of one group are held out, and drawn, together.
    random_state : int, generator or None
        Seeds the split, the samples and the copies. Equal seeds give all estimators the same rows.
    n_jobs : int or None
        The number of cores; None is all of them.
    """
    data = read_training(X, y, groups=groups, classify=is_classifier(estimator))
    first, *seeds = draw_seeds(random_state, whole_number("n_rounds", n_rounds, 2) + 1).tolist()
    units = data.units
    n_units = int(units.max(initial=0)) + 1
    if n_units < 3:
        raise ValueError("Bias and variance need at least 3 rows, or groups.")
    n_held = np.clip(
        round(real_number("test_size", test_size, 0, 1, "()") * n_units), 1, n_units - 2
    )
    is_held = (np.random.default_rng(first).permutation(n_units) < n_held)[units]
    split = _Split(data.take(np.flatnonzero(~is_held)), take(X, np.flatnonzero(is_held)))
    rounds = [_Round(estimator, number, seed) for number, seed in enumerate(seeds)]
    answers = np.array(dispatch(rounds, split, n_jobs))
    if data.classes is None or data.codes is None:
        truth, main = data.y[is_held], answers.mean(axis=0)
        parts = [(answers - truth) ** 2, (main - truth) ** 2, (answers - main) ** 2]
    else:
        truth, main = data.codes[is_held], hard_vote(answers, len(data.classes))
        parts = [answers != truth, main != truth, answers != main]
    loss, bias, variance = (float(part.mean()) for part in parts)
    measure = "mean squared error" if data.classes is None else "error rate"
    return BiasVariance(loss, bias, variance, loss - bias, measure)
