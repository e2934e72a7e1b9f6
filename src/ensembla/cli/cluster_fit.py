"""``ensembla fit`` on a folder that no one machine holds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ensembla.cli.saved import Training
from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.overlap import witnesses
from ensembla.diagnostics.pitfalls import Pitfalls, find_pitfalls
from ensembla.diagnostics.ruler import Ruler
from ensembla.diagnostics.scores import Predictions, Score, constant_guess, description, measure
from ensembla.diagnostics.scoring import has_bags, progress_shown
from ensembla.distributed.cluster import Cluster
from ensembla.distributed.fitting import NeedsAllRowsError, require_partitioned_fit
from ensembla.distributed.source import in_order, lazily
from ensembla.distributed.table import Rows
from ensembla.distributed.trial import Ties, Trial
from ensembla.distributed.unseen import Unseen, most_scored
from ensembla.files.tables.kinds import ReadColumn
from ensembla.files.tables.piece_training import PieceReader, excerpt, read_excerpts
from ensembla.files.tables.pieces import Folder
from ensembla.files.tables.training import Roles
from ensembla.runtime.text import counted

# Copies of fewer of the rows than this cannot move a score, if most repeats are down to chance.
_HARMLESS_COPIES = 0.001


class FolderFit:
    """``table`` holds excerpts, which tell the task and what each column means."""

    def __init__(self, cluster: Cluster, folder: Folder, roles: Roles) -> None:
        self._cluster, self._folder, self._roles = cluster, folder, roles
        share = most_scored(0, len(folder.layout.names)) / folder.n_rows
        take = partial(excerpt, layout=folder.layout, roles=roles, share=share)
        excerpts = list(in_order(cluster, take, folder.pieces))
        self.table = read_excerpts(excerpts, folder.layout, roles)

    def survey(self, model: Any, seed: int, group_copies: bool) -> Pitfalls:
        """Go over all rows, and bring ``table``'s counts and notes up to date."""
        try:
            require_partitioned_fit(model)
        except NeedsAllRowsError as error:
            raise ValueError(
                f"{self._folder.layout.label} is too large for one machine, and {error.cause}. Use "
                "--method forest, extra-trees, bagging, gradient-boosting or adaboost."
            ) from None
        roles, is_class = self._roles, self.table.target.task == "classification"
        read = PieceReader.like(self.table, self._folder.layout, roles)
        self._trial = Trial(self._cluster, lazily(read, self._folder.pieces), is_class, seed)
        sample, names = self._trial.sample, self._trial.table.schema.names
        pitfalls = find_pitfalls(pa.table(list(sample.X.T), names), sample.targets[:, 0], is_class)
        n_repeats, n_copies, _ = pitfalls.repeats
        has_copies = n_copies > min(n_repeats / 2, _HARMLESS_COPIES * len(sample))
        self._ties = Ties(bool(roles.group), has_copies and group_copies, bool(roles.time))
        self._describe(n_repeats * has_copies)
        return pitfalls

    def train(self, model: Any, method: str, out_of_bag: bool, verbose: bool) -> Training:
        """Fit on all rows. Score out of bag if rows have no ties, and else by a second fit."""
        if hasattr(model, "oob_score"):
            model.set_params(oob_score=out_of_bag and not any(self._ties) and has_bags(model))
        with progress_shown(model, verbose):
            unseen = self._trial.fit(model, self._ties)
            if unseen is None or model.oob_coverage_ < 1:
                unseen, learnt = self._trial.hold_out(model, self._ties)
                how = "time-ordered" if self._ties.time else "hold-out"
            else:
                learnt, how = unseen.rows, "out-of-bag"
        classes = getattr(model, "classes_", None)
        score, ruler = _measured(unseen, learnt, classes, how, self._ties.groups)
        seen = witnesses(model.schema_, self.table.X, len(self.table.y))
        return Training(method, self._trial.n_rows, self.table.recipe, score, seen, ruler)

    def _describe(self, n_repeats: int) -> None:
        folder, whole = self._folder, self._trial.table
        skipped = {row for row in folder.layout.options.skip_rows if row <= folder.n_rows}
        absent = folder.n_rows - len(skipped) - whole.n_rows
        notes = [
            "The table stays on the cluster. Its columns were judged from "
            f"{len(self.table.y):,} rows taken from all parts of it."
        ]
        if absent:
            notes.append(f"Left out {counted(absent, 'row')} without a target.")
        if zeros := whole.n_rows - self._trial.n_rows:
            notes.append(f"Left out {counted(zeros, 'row')} of weight 0.")
        if n_repeats:
            found = f"{counted(n_repeats, 'duplicated row')} among {len(self._trial.sample):,}"
            outlook = "are held back together" if self._ties.copies else "flatter the score"
            notes.append(f"Found {found} that were looked at. Equal rows {outlook}.")
        n_levels = dict(zip(whole.schema.names, whole.schema.n_levels.tolist(), strict=True))
        columns = [_recounted(each, n_levels.get(each.name, 0)) for each in self.table.columns]
        self.table = replace(self.table, columns=columns, rows_without_target=absent, notes=notes)


def _measured(
    unseen: Unseen, learnt: Rows, classes: np.ndarray | None, how: str, has_groups: bool
) -> tuple[Score, Ruler]:
    rows, means = unseen
    truth, is_class = rows.targets[:, 0], classes is not None
    predicted = Predictions.from_probabilities(means) if is_class else Predictions(means[:, 0])
    guesses = np.full(len(truth), constant_guess(learnt.targets[:, 0], learnt.weights, is_class))
    measures = measure(truth, predicted, guesses, rows.weights, is_class)
    ruler = Ruler.of(Outcomes(truth, means, predicted.values, rows.weights_or_ones, classes))
    return Score(how, description(how, has_groups), len(truth), *measures), ruler


def _recounted(column: ReadColumn, n_levels: int) -> ReadColumn:
    if column.kind != "category":
        return column
    _, *others = column.remark.split(", ", 1)
    return replace(column, remark=", ".join([counted(n_levels, "level"), *others]))
