"""What differs between floats and fractions: the first tie within rounding, the second exactly."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Number = float | Fraction
# Floats, or an object array of fractions.
Array = NDArray[Any]

# Above the rounding of a sum of thousands of weights, below any difference that is meant.
RELATIVE_TOLERANCE = 1e-12


def exact(values: ArrayLike | Any) -> Array:
    """Integers or fractions, in any nesting, as an object array of fractions."""
    return np.asarray(np.frompyfunc(Fraction, 1, 1)(np.array(values, dtype=object)), dtype=object)


def tied_for_most(values: Array, axis: int = -1) -> NDArray[np.bool_]:
    """Mark every largest value along an axis: 0.1 + 0.2 ties with 0.3."""
    most = values.max(axis=axis, keepdims=True)
    if values.dtype.kind != "f":
        return values == most
    return values >= most - np.abs(most) * RELATIVE_TOLERANCE


def tied_for_least(values: Array, axis: int = -1) -> NDArray[np.bool_]:
    """Mark every smallest value along an axis."""
    return tied_for_most(-values, axis)


def log(value: Number) -> float:
    """The natural logarithm, also of a fraction too large or too small for a float."""
    if isinstance(value, Fraction) and not 1e-300 < value < 1e300:
        return math.log(value.numerator) - math.log(value.denominator)
    return math.log(value)
