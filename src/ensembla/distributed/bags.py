"""Forests and bagging on a partitioned table.

The rows are dealt into samples (see `samples.py`), and the members into runs, one run per sample.
One pass cuts every partition into its share of each sample, which waits on that worker's disk. A
worker then collects a sample, and fits its run with the estimator's own `fit`.
"""

import threading
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from operator import getitem
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from distributed import Client, get_worker
from sklearn.base import clone, is_classifier

from ensembla.distributed.cluster import Cluster, releasing
from ensembla.distributed.samples import Deal, plan_deal, rows_that_fit
from ensembla.distributed.stored import Stored, fetch
from ensembla.distributed.survey import Request
from ensembla.distributed.table import Rows, Table, agree, each, join_rows, lots, once
from ensembla.distributed.unseen import Unseen, most_scored
from ensembla.ensemble.bagging_base import Bagging
from ensembla.ensemble.error_curve import add_up_out_of_bag
from ensembla.ensemble.members import is_pairwise
from ensembla.ensemble.meta import without_text
from ensembla.inputs.estimator import TableEstimator
from ensembla.inputs.outputs import Outputs
from ensembla.inputs.parameters import DrawnSeeds, draw_seeds, flag, is_whole, whole_number
from ensembla.inputs.schema import Encoded, Schema
from ensembla.inputs.targets import class_factors
from ensembla.runtime.progress import progress_bar
from ensembla.runtime.threads import core_budget, even_slices
from ensembla.tree.sampling import Sampling
from ensembla.tree.trees import Joiner

# A run takes all of a worker's threads and memory, whatever else Dask sends there meanwhile.
_ONE_RUN_AT_A_TIME = threading.Lock()


class _Run(NamedTuple):
    sample: int
    seeds: list[int]


class _Fitted(NamedTuple):
    """A run's attributes; and for each scored row, its sum over, and number of, strangers."""

    attributes: dict[str, Any]
    sums: Any = 0
    counts: Any = 0


@dataclass(frozen=True, eq=False)
class _Job:
    """What all runs share. `schema` is None if the members read rows as they were given."""

    template: Any
    schema: Schema | None
    classes: list[np.ndarray]
    deal: Deal
    n_rows: int
    scored_share: float

    def for_members(self, rows: Rows) -> Rows:
        return rows if self.schema is None else rows.encoded(self.schema)


def fit_bags(model: Any, cluster: Cluster, parts: list[Any], grouped: bool) -> Unseen | None:
    """Fit a forest or bagging. With `oob_score`, return the predictions that the score is from."""
    n_members = whole_number("n_estimators", model.n_estimators, 1)
    wants_score = callable(model.oob_score) or flag("oob_score", model.oob_score)
    template, tree = _template(model)
    table = _agree(model, tree, cluster, parts)
    factors = _take_class_factors(template, tree, table)
    seeds = draw_seeds(model.random_state, n_members).tolist()
    even = bool(getattr(model, "balanced", False))
    most_rows = rows_that_fit(model, table)
    deal = plan_deal(table, most_rows, seeds[0], factors, grouped=grouped, even=even)
    share = most_scored(sum(model._widths), len(table.schema.columns)) / table.n_rows
    schema = None if tree is None else table.schema
    job = _Job(template, schema, table.found.classes, deal, table.n_rows, share * wants_score)

    rows, scored = table.rows(same_order=wants_score), None
    if wants_score:
        pieces = each(rows, _scored, once(job))
        scored = cluster.client.compute(dask.delayed(join_rows)(pieces))
    sums, counts = _adopt_runs(model, _fit_runs(cluster, rows, job, seeds, scored), n_members)
    if scored is None:
        return None
    return _score(model, cluster.client.submit(replace, scored, X=None).result(), sums, counts)


def _template(model: Any) -> tuple[Any, Any]:
    """Return the model that fits a run, and whatever in it holds the parameters of our trees."""
    template = clone(model).set_params(oob_score=False, warm_start=False, verbose=0)
    if not isinstance(model, Bagging):
        return template, template
    member = model._checked_estimator()
    if is_pairwise(member):
        raise ValueError("A precomputed kernel cannot be fitted in partitions. Pass X in memory.")
    template.estimator = clone(member)
    return template, template.estimator if type(member) is model._tree_class else None


def _agree(model: Any, tree: Any, cluster: Cluster, parts: list[Any]) -> Table:
    reads_text = tree is not None or isinstance(model.estimator, TableEstimator)
    categories = "from_dtype" if tree is None else tree.categorical_features
    table = agree(cluster, parts, Request(is_classifier(model), categories, reads_text))
    if not reads_text:
        columns = tuple(map(without_text, table.schema.columns))
        table = replace(table, schema=Schema(columns, table.schema.named))
    if isinstance(model, Bagging) and is_classifier(model):
        table.require_one_output()
    table.adopt_in(model)
    model._adopt_outputs(table.found.classes, table.found.n_outputs)
    return table


def _take_class_factors(template: Any, tree: Any, table: Table) -> np.ndarray | None:
    """Move `class_weight` out of the trees: it has to act when the rows are dealt."""
    class_weight = getattr(tree, "class_weight", None)
    if class_weight is None:
        return None
    if table.found.n_outputs > 1:
        raise ValueError("On a Dask collection, class_weight needs a single target.")
    if tree is template and isinstance(class_weight, str) and class_weight == "balanced_subsample":
        class_weight = "balanced"
    tree.class_weight = None
    return class_factors(class_weight, table.found.classes[0], table.found.tallies[0][1])


def _plan_runs(seeds: list[int], n_samples: int, n_workers: int) -> list[_Run]:
    """Share the members among the samples; a sample gives several runs if workers would idle."""
    shares = even_slices(len(seeds), n_samples)
    n_runs_each = max(1, n_workers // len(shares))
    return [
        _Run(sample, seeds[share][run])
        for sample, share in enumerate(shares)
        for run in even_slices(len(seeds[share]), n_runs_each)
    ]


def _fit_runs(
    cluster: Cluster, rows: list[Any], job: _Job, seeds: list[int], scored: Any
) -> Generator[_Fitted, None, None]:
    """Yield the fitted runs in order. Each worker has one at a time."""
    client = cluster.client
    runs = _plan_runs(seeds, job.deal.n_samples, len(cluster.workers()))
    sent, *samples = _deal(client, rows, job, runs[-1].sample + 1)
    with releasing(chain([sent], *samples)):
        while runs:
            workers = cluster.workers()
            wave, runs = runs[: len(workers)], runs[len(workers) :]
            futures = [
                client.submit(
                    *(_fit_run, sent, run.seeds, samples[run.sample], scored),
                    workers=[worker.address],
                    allow_other_workers=True,
                    pure=False,
                )
                for run, worker in zip(wave, workers, strict=False)
            ]
            with releasing(futures):
                yield from (future.result() for future in futures)
            # Else what was sent for these runs would pile up beside the next ones.
            for sample in {run.sample for run in wave} - {run.sample for run in runs}:
                for piece in samples[sample]:
                    piece.release()


def _deal(client: Client, rows: list[Any], job: _Job, n_samples: int) -> list[Any]:
    """Return the future of the job, and then for each sample the futures of its pieces."""
    shared, name = once(job), f"piece-{uuid4().hex}"
    cuts = each(rows, _cut, shared, n_samples)
    keys = [[(name, sample, at) for at in range(len(cuts))] for sample in range(n_samples)]
    # One layer for all: as a `Delayed`, each of the many pieces would carry a graph of its own.
    layer: dict[Any, Any] = {key: (getitem, cuts[key[2]].key, key[1]) for key in chain(*keys)}
    graph = HighLevelGraph.from_collections(name, layer, cuts)
    return client.get(graph, [shared.key, *keys], sync=False)


def _cut(rows: Rows, job: _Job, n_samples: int) -> list[Stored]:
    return [Stored(job.for_members(piece)) for piece in job.deal.cut(rows, n_samples)]


def _scored(rows: Rows, job: _Job) -> Rows:
    chosen = lots(rows.places.view(np.uint64), job.deal.seed + 1) < job.scored_share
    if job.deal.factors is not None:
        chosen &= job.deal.factors[rows.targets[:, 0]] > 0
    return job.for_members(rows.where(chosen))


def _fit_run(job: _Job, seeds: list[int], pieces: list[Any], scored: Rows | None) -> _Fitted:
    with _ONE_RUN_AT_A_TIME, core_budget(get_worker().state.nthreads):
        sample = join_rows(list(map(fetch, pieces)))
        _check_sample(job, sample)
        model = clone(job.template).set_params(
            n_estimators=len(seeds), random_state=DrawnSeeds(seeds)
        )
        model.set_params(n_jobs=None, max_samples=_draws(job, sample))
        X = sample.X if job.schema is None else Encoded(job.schema, sample.X)
        model.fit(X, Outputs(sample.targets, job.classes), sample.weights, sample.groups)
        kept = "estimator_", "seeds_", "trees_", "members_", "estimators_features_"
        attributes = {name: vars(model)[name] for name in kept if name in vars(model)}
        if scored is None:
            return _Fitted(attributes)
        return _Fitted(attributes, *_ask_strangers(model, sample, scored, job.classes))


def _check_sample(job: _Job, sample: Rows) -> None:
    if not len(sample):
        raise ValueError(
            f"One of {job.deal.n_samples:,} samples of the table has no rows: there are too few "
            "groups, or too few rows with weight. Raise sample_rows, or use smaller groups."
        )


def _draws(job: _Job, sample: Rows) -> Any:
    """`max_samples` speaks of the whole table; a member draws at most as much as its sample has."""
    asked = job.template.max_samples
    if asked is None or job.deal.n_samples == 1 or not isinstance(asked, int | float | np.number):
        return asked
    n_units = len(sample) if sample.groups is None else len(np.unique(sample.keys))
    if is_whole(asked):
        return asked if asked < n_units else None
    share = asked / job.deal.share
    return share if share < 1 else None


@dataclass(frozen=True, eq=False)
class _ScoredRows:
    """Stands in for a run's `Sampling`: tells which of the scored rows a member has not seen."""

    sampling: Sampling
    in_sample: np.ndarray
    positions: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.in_sample)

    def out_of_bag(self, seed: int) -> np.ndarray:
        return ~self.in_sample | self.sampling.out_of_bag(seed)[self.positions]


def _ask_strangers(
    model: Any, sample: Rows, scored: Rows, classes: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    positions = np.minimum(np.searchsorted(sample.places, scored.places), len(sample) - 1)
    in_sample = sample.places[positions] == scored.places
    model.sampling_ = _ScoredRows(model.sampling_, in_sample, positions)
    if isinstance(model, Bagging):
        outputs = Outputs(scored.targets, classes)
        return add_up_out_of_bag(model._oob_answers(scored.X), outputs, None)[:2]
    return model._out_of_bag_sums(scored.X)


def _adopt_runs(
    model: Any, runs: Generator[_Fitted, None, None], n_members: int
) -> tuple[Any, Any]:
    """Give the model its members as they arrive; return the scored rows' sums and counts."""
    joiner, lists, sums, counts = Joiner(n_members), defaultdict(list), 0, 0
    with closing(runs), progress_bar("Fitting members", n_members, model.verbose) as advance:
        for number, (attributes, own_sums, own_counts) in enumerate(runs):
            model.estimator_ = attributes.pop("estimator_")
            if has_trees := "trees_" in attributes:
                joiner.add(number, attributes.pop("trees_"))
            for name, items in attributes.items():
                lists[name].extend(items)
            sums, counts = sums + own_sums, counts + own_counts
            advance(len(attributes["seeds_"]))
    vars(model).update(lists, seeds_=np.array(lists["seeds_"], np.int64))
    if has_trees:
        model._adopt_trees(joiner.joined())
    return sums, counts


def _score(model: Any, scored: Rows, sums: np.ndarray, counts: np.ndarray) -> Unseen:
    covered = counts > 0
    if not covered.any():
        raise ValueError(
            "Out of bag estimation is only available if rows are left out: "
            "set bootstrap=True, or oob_score=False."
        )
    means = sums / np.where(covered, counts, np.nan)[:, None]
    outputs = Outputs(scored.targets, model._classes_by_output)
    model.oob_coverage_ = float(covered.mean())
    model.oob_score_ = model._score_means(means, covered, outputs, scored.weights)
    return Unseen(scored, means)
