"""The columns that ``predict --interval`` adds."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from ensembla.cli.saved import Saved


def names(saved: "Saved", coverage: float | None) -> list[str]:
    """Name the columns, after checking that the model file can fill them."""
    if coverage is None:
        return []
    if saved.training.ruler is None:
        raise ValueError(
            "--interval needs the errors that `ensembla fit` measures, and this file has none. "
            "Fit the model with that command, or use ensembla.diagnostics.conformalize in Python."
        )
    saved.training.ruler.limit(coverage)
    return ["lower", "upper"] if saved.classes is None else ["set", "set_size"]


def columns(saved: "Saved", X: "pa.Table", predicted: Any, coverage: float) -> list[Any]:
    """A set is its classes from the likeliest down, with | between them."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    ruler = saved.training.ruler
    assert ruler is not None
    if saved.classes is None:
        return list(ruler.intervals(predicted, coverage).T)

    from ensembla.diagnostics.panels import panel_of

    panel = panel_of(saved.model)
    outputs = panel.outputs(X)
    sets = ruler.sets(outputs, panel.decisions(X, outputs), coverage)
    order, sizes = np.argsort(-outputs, axis=1, kind="stable"), sets.sum(axis=1)
    labels = pc.replace_substring_regex(
        pa.array(saved.classes).cast(pa.string()), r"[|\\]", r"\\\0"
    )
    listed = labels.take(order[np.take_along_axis(sets, order, axis=1)])
    return [
        pc.binary_join(pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), listed), "|"),
        sizes,
    ]
