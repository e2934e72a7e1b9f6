"""What matters? The rise in the loss on unseen rows when a column is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensembla.diagnostics.losses import Loss, check_scale, choose_loss
from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.shuffling import Rises, rises_by_asking, rises_in_trees
from ensembla.diagnostics.trial import Trial, make_trial, takes_rows
from ensembla.inputs.parameters import draw_seeds, whole_number
from ensembla.inputs.table import as_table, column_labels

# With so few columns, whole walks in the predictor beat the slower, shorter ones of the short cut.
_MOST_BY_ASKING = 20


@dataclass(frozen=True, eq=False)
class Importance:
    """How much worse the model does without each column's values.

    Attributes
    ----------
    columns : the names of the columns that were measured.
    importances : the rise in the loss; shape (columns, repeats).
    standard_error : how far `importances_mean` might move on other rows.
    baseline : the loss with nothing shuffled.
    """

    columns: list[str] = field(repr=False)
    importances: np.ndarray = field(repr=False)
    standard_error: np.ndarray = field(repr=False)
    baseline: float
    measure: str
    how: str
    rows: int

    @property
    def importances_mean(self) -> np.ndarray:
        """Each column's mean over the repeats."""
        return self.importances.mean(axis=1)

    @property
    def importances_std(self) -> np.ndarray:
        """Each column's standard deviation over the repeats."""
        return self.importances.std(axis=1)

    def top(self, count: int = 10) -> list[tuple[str, float, float]]:
        """Return the name, mean rise and standard error of the columns that matter most."""
        means = self.importances_mean
        order = np.argsort(-means, kind="stable")[:count]
        return [(self.columns[c], float(means[c]), float(self.standard_error[c])) for c in order]

    def plot(self, ax: Any = None, count: int = 15) -> Any:
        """Draw the columns that matter most, ± 2 standard errors; return the Matplotlib axes."""
        from ensembla.plots import bars

        names, means, errors = zip(*self.top(count), strict=True)
        return bars.ranked(ax, names, means, f"rise in {self.how} {self.measure}", errors)


@takes_rows
def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | None = None,
    n_repeats: int = 5,
    sample_weight: Any = None,
    rows: str = "auto",
    max_rows: int | None = 20_000,
    random_state: Any = 0,
) -> Importance:
    """Shuffle each column in turn, for a model of any library.

    Parameters
    ----------{rows}
    loss : str or None
        "brier" (the default), "error" or "log_loss"; "rmse" (the default) or "mae".
    n_repeats : int
        How often each column is shuffled.
    max_rows : int or None
        A larger table is sampled down to this.
    random_state : int, generator or None
        Seeds the sample and the shuffles.
    """
    seed = int(draw_seeds(random_state, 1)[0])
    trial = make_trial(model, X, y, sample_weight, rows).sample(max_rows, seed)
    chosen = choose_loss(loss, trial.classes, "brier")
    return measure_importance([trial], chosen, whole_number("n_repeats", n_repeats, 1), seed)


def measure_importance(
    trials: Sequence[Trial],
    loss: Loss,
    n_repeats: int,
    seed: int = 0,
    columns: np.ndarray | None = None,
) -> Importance:
    """Pool several folds. `columns` are the positions to measure; None is all."""
    check_scale(trials[0].truth)
    names = _table_and_names(trials[0])[1]
    columns = np.arange(len(names)) if columns is None else columns
    random = np.random.default_rng(seed)
    parts = [_rises(trial, loss, n_repeats, random, columns) for trial in trials]
    totals, squares = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    outcomes = Outcomes.join([trial.outcomes for trial in trials])
    weights = outcomes.weights
    before = np.average(loss.of_rows(outcomes.truth, outcomes.outputs), weights=weights)
    rises = totals / weights.sum()
    mean = rises.mean(axis=1)
    scatter = squares[:, 0] - 2 * mean * squares[:, 1] + mean**2 * (weights @ weights)
    errors = np.sqrt(np.maximum(scatter, 0)) / weights.sum()
    after = np.maximum(before + mean, 0)
    return Importance(
        [names[column] for column in columns],
        loss.finish(np.maximum(before + rises, 0)) - loss.finish(before),
        loss.finish(after + errors) - loss.finish(after),
        float(loss.finish(before)),
        loss.title,
        trials[0].how,
        len(weights),
    )


def _rises(
    trial: Trial, loss: Loss, n_repeats: int, random: np.random.Generator, columns: np.ndarray
) -> Rises:
    donors = np.array([random.permutation(len(trial)) for _ in range(n_repeats)])
    if trial.panel.is_tree_sum and len(columns) > _MOST_BY_ASKING:
        return Rises(*(each[columns] for each in rises_in_trees(trial, loss, donors)))
    return rises_by_asking(trial, _table_and_names(trial)[0], loss, donors, columns)


def _table_and_names(trial: Trial) -> tuple[Any, list[str]]:
    if schema := getattr(trial.panel.model, "schema_", None):
        return schema.align(trial.X), schema.names
    table = as_table(trial.X)
    labels = column_labels(table) or [f"x{position}" for position in range(table.shape[1])]
    return table, list(map(str, labels))
