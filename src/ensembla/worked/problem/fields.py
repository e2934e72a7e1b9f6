"""The kinds of value in a problem file."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence, Sized
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from ensembla.worked.problem import limits
from ensembla.worked.problem.reading import Key, fault, shown

Label = int | str
Point = Sequence[Fraction]

UNSIGNED_DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
_SIGNS = {"+": 1, "-": -1}


def written_number(value: Any) -> Decimal | Fraction:
    """A number as it was written: a decimal keeps its digits, anything else is exact."""
    if isinstance(value, str):
        text = value.replace("−", "-").strip()
        if ratio := re.fullmatch(r"([+-]?[0-9]{1,4200})(?: */ *(0*[1-9][0-9]{0,4200}))?", text):
            return Fraction(int(ratio[1]), int(ratio[2] or 1))
        if len(text) < 100 and re.fullmatch(f"[+-]?{UNSIGNED_DECIMAL}", text):
            value = Decimal(text)
    if isinstance(value, Decimal) and value.is_finite():
        if abs(value.adjusted()) > 300 or len(value.as_tuple().digits) > 100:
            raise ValueError("expected a number with fewer digits")
        return value
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        return Fraction(value)
    raise ValueError('expected a number, such as 2, 0.25 or "1/3"')


def exact_number(value: Any) -> Fraction:
    number, largest = Fraction(written_number(value)), 10**limits.NUMBER_DIGITS
    if abs(number) >= largest or number.denominator > largest:
        raise ValueError(
            f"expected at most {limits.NUMBER_DIGITS} digits on each side of the point"
        )
    return number


def _probability(value: Any) -> Fraction:
    if not 0 <= (number := exact_number(value)) <= 1:
        raise ValueError("expected a number from 0 to 1")
    return number


def _text(value: Any, longest: int) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > longest:
        raise ValueError(f"expected text of 1 to {longest} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in value):
        raise ValueError("expected text on one line, without control characters")
    return value


def _name(value: Any) -> str:
    return _text(value, limits.NAME_LENGTH)


def label(value: Any) -> Label:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        # Neither a stray space nor quotes round a number make a new class.
        text = " ".join(unicodedata.normalize("NFC", _name(value)).split())
        signed = text.replace("−", "-")
        is_whole = re.fullmatch(r"[+-]?(0|[1-9][0-9]*)", signed)
        return int(signed) if is_whole else _SIGNS.get(signed, text)
    if isinstance(value, int | Decimal) and (number := exact_number(value)).denominator == 1:
        return int(number)
    raise ValueError("expected a class: text or a whole number")


def _point_reference(value: Any) -> int | str:
    if type(value) not in (int, str):
        raise ValueError("expected a point's name or number")
    return value


def _version(value: int) -> int:
    if value != 1:
        raise ValueError("expected 1; a later version needs a later release of ensembla")
    return value


def whole(least: int, most: int) -> Any:
    return Field(strict=True, ge=least, le=most)


def up_to(most: int) -> Any:
    return Field(min_length=1, max_length=most)


# One value may stand where a list of them is expected.
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

Exact = Annotated[Fraction, PlainValidator(exact_number)]
Probability = Annotated[Fraction, PlainValidator(_probability)]
Name = Annotated[str, PlainValidator(_name)]
Line = Annotated[str, PlainValidator(lambda value: _text(value, limits.RULE_LENGTH))]
LabelField = Annotated[Label, PlainValidator(label)]
Labels = Annotated[list[LabelField], up_to(limits.POINTS)]
Coordinates = Annotated[list[Exact], up_to(limits.FEATURES), OneOrMore]
# A point, by number from 1 or by name.
PointReference = Annotated[int | str, PlainValidator(_point_reference)]
PointList = Annotated[list[PointReference], Field(max_length=limits.POINTS)]
Seed = Annotated[int, whole(0, 2**63 - 1)]


class Table(BaseModel):
    """A TOML table with a fixed set of keys."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class Problem(Table):
    method: str
    version: Annotated[int, Field(strict=True), AfterValidator(_version)] = 1
    title: Line | None = None


def expect_length(key: str | Key, items: Sized, length: int, each: str) -> None:
    if len(items) != length:
        raise fault(key, f"expected {length} value(s), one per {each}; got {len(items)}")


def expect_distinct(key: str | Key, items: Sequence[Any]) -> None:
    for index, item in enumerate(items):
        if item in items[:index]:
            raise fault(key, f"expected no repeats; got {shown(item)} twice")


def common_denominator(numbers: Iterable[Fraction]) -> int:
    return math.lcm(*{number.denominator for number in numbers})
