"""Export to ONNX. See docs/onnx.md."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import onnx

_EXTRA = "onnx", "onnxruntime", "pandas", "skl2onnx"


def to_onnx(model: Any, X: Any = None) -> "onnx.ModelProto":
    """Return a fitted model as an ONNX graph that takes the original columns.

    A classifier's outputs are `label` and, if it has them, `probabilities`; a regressor's is
    `prediction`. Members from other libraries are compared with their originals in ONNX Runtime.
    One that differs, or cannot be converted, is named in a `ValueError`.

    Parameters
    ----------
    model : fitted estimator
    X : table or None
        Rows for those comparisons, in place of made-up ones, and for one of the whole graph.
    """
    _require_extra()
    from ensembla.files.onnx.export import export

    try:
        return export(model, X)
    except ValueError as error:
        error.args = (f"This {type(model).__name__} cannot be exported: {error}",)
        raise


def onnx_inputs(model: Any, X: Any) -> dict[str, "np.ndarray"]:
    """Return a table as the inputs of `to_onnx(model)`, for ONNX Runtime's `run`."""
    _require_extra()
    from ensembla.files.onnx.columns import feed
    from ensembla.files.onnx.export import schema_of

    return feed(schema_of(model, X), X)


def _require_extra() -> None:
    if absent := [name for name in _EXTRA if not find_spec(name)]:
        raise ModuleNotFoundError(
            f"Export to ONNX needs {', '.join(absent)}. Install ensembla with its extra: "
            'pip install ".[onnx]"'
        )
