"""Numbers as text. This is the only place where anything is rounded."""

import math
from decimal import Context, Decimal
from fractions import Fraction

from ensembla.rules.numbers import Number, log

DEFAULT_DIGITS = 6
# Logarithms and roots are floats, which are good for no more decimals than this.
MOST_DIGITS = 12
# A longer fraction tells a reader nothing, and only the JSON holds it.
LONGEST_FRACTION = 40


def root(square: Fraction) -> Number:
    """The square root, exact if it is rational."""
    candidate = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    return candidate if candidate**2 == square else math.exp(log(square) / 2)


def fraction_text(number: Fraction) -> str:
    # str() refuses integers of over 4,300 digits; Decimal does not.
    above, below = (str(Decimal(part)) for part in number.as_integer_ratio())
    return above if below == "1" else f"{above}/{below}"


def is_readable(number: Fraction) -> bool:
    small = max(abs(number.numerator), number.denominator) < 10**LONGEST_FRACTION
    return small and len(str(number)) <= LONGEST_FRACTION


def decimal_text(number: Number, digits: int) -> tuple[str, bool]:
    """The number to `digits` decimals, halves away from zero, and whether that changed it."""
    if isinstance(number, float) and math.isinf(number):
        return ("∞" if number > 0 else "−∞"), False
    size = abs(Fraction(str(number) if isinstance(number, float) else number))
    sign = "−" if number < 0 else ""
    scaled = size * 10**digits
    units = math.floor(scaled + Fraction(1, 2))
    if size and not units:
        tiny = Context(prec=3).divide(size.numerator, size.denominator)
        return sign + f"{tiny:.2e}".replace("-", "−"), True
    text = f"{units // 10**digits}.{units % 10**digits:0{digits}}"
    if units == scaled:
        return sign + text.rstrip("0").rstrip("."), False
    return sign + text, True


def short(number: Fraction) -> str:
    """One exact form, as a person would write a coordinate: 0.5, but 1/3."""
    text, rounded = decimal_text(number, 21)
    if not rounded:
        return text
    if is_readable(number):
        return str(number).replace("-", "−")
    return decimal_text(number, DEFAULT_DIGITS)[0] + "…"
