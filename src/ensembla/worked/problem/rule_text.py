"""Rules such as `2*x1 - x2 > 1`: one comparison of two linear expressions. Nothing is run as code.

rule    = sum ("<" | "<=" | ">" | ">=") sum
sum     = product (("+" | "-") product)*
product = factor (("*" | "/") factor | feature | "(" sum ")")*
factor  = ("+" | "-") factor | number | feature | "(" sum ")"
"""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ensembla.worked.document.numbers import short
from ensembla.worked.problem import limits
from ensembla.worked.problem.fields import UNSIGNED_DECIMAL, Point, exact_number
from ensembla.worked.problem.reading import Key, fault, shown

_COMPARE = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}
_OPPOSITE = {"<": "≥", "≤": ">", ">": "≤", "≥": "<"}
_SYMBOLS = {"<=": "≤", ">=": "≥", "−": "-", "–": "-", "×": "*", "·": "*"}
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")

# A coefficient per feature, then the constant.
_Linear = list[Fraction]


@dataclass(frozen=True)
class Rule:
    """coefficients · x (comparison) threshold."""

    coefficients: tuple[Fraction, ...]
    comparison: str
    threshold: Fraction

    @classmethod
    def cut(cls, feature: int, n_features: int, comparison: str, threshold: Fraction) -> "Rule":
        unit = tuple(Fraction(index == feature) for index in range(n_features))
        return cls(unit, comparison, threshold)

    def holds(self, point: Point) -> bool:
        left = sum(c * x for c, x in zip(self.coefficients, point, strict=True) if c)
        return _COMPARE[self.comparison](left, self.threshold)

    def negated(self) -> "Rule":
        return Rule(self.coefficients, _OPPOSITE[self.comparison], self.threshold)

    def text(self, features: Sequence[str]) -> str:
        if not any(self.coefficients):
            return "always" if self.holds(self.coefficients) else "never"
        left = linear_text(self.coefficients, features)
        return f"{left} {self.comparison} {short(self.threshold)}"


def linear_text(coefficients: Sequence[Fraction], names: Sequence[str]) -> str:
    """Such as `2·x1 − x2`. The coefficient of an empty name is a constant."""
    text = ""
    for coefficient, name in zip(coefficients, names, strict=True):
        if coefficient:
            size = short(abs(coefficient))
            factor = "" if size == "1" else f"({size})·" if "/" in size else f"{size}·"
            term = factor + name if name else size
            signs = (" + ", " − ") if text else ("", "−")
            text += signs[coefficient < 0] + term
    return text or "0"


def parse_rule(text: str, features: Sequence[str], key: Key = ("rule",)) -> Rule:
    try:
        if len(text) > limits.RULE_LENGTH:
            raise ValueError(f"expected at most {limits.RULE_LENGTH} characters")
        return _Parser(text, features).rule()
    except ValueError as error:
        raise fault(key, f"{error}, in the rule {shown(text)}") from None


class _Parser:
    def __init__(self, text: str, features: Sequence[str]) -> None:
        self.features = [name.translate(_SUBSCRIPTS) for name in features]
        names = "|".join(map(re.escape, sorted(self.features, key=len, reverse=True)))
        token = rf"(?:{names})(?!\w)|{UNSIGNED_DECIMAL}|\w+|[<>]=|\S"
        found = re.findall(token, text.translate(_SUBSCRIPTS))
        self.tokens = [_SYMBOLS.get(token, token) for token in found]

    def rule(self) -> Rule:
        left = self._sum()
        if self._next() not in _COMPARE:
            raise self._unexpected("<, <=, > or >=")
        comparison = self.tokens.pop(0)
        right = self._sum()
        if self.tokens:
            raise self._unexpected("the end after one comparison")
        *coefficients, constant = (exact_number(a - b) for a, b in zip(left, right, strict=True))
        return Rule(tuple(coefficients), comparison, -constant)

    def _sum(self) -> _Linear:
        total = self._product()
        while self._next() in ("+", "-"):
            # The sign stays for the factor to read.
            total = [a + b for a, b in zip(total, self._product(), strict=True)]
        return total

    def _product(self) -> _Linear:
        product = self._factor()
        while self._next() in ("*", "/", "(", *self.features):
            divide = self._next() == "/"
            if self._next() in ("*", "/"):
                self.tokens.pop(0)
            factor = self._factor()
            if any(factor[:-1]):
                if divide or any(product[:-1]):
                    raise ValueError("expected a straight line: multiply or divide by numbers only")
                product, factor = factor, product
            if divide and not factor[-1]:
                raise ValueError("expected a divisor other than 0")
            product = [term / factor[-1] if divide else term * factor[-1] for term in product]
        return product

    def _factor(self) -> _Linear:
        token = self._next()
        is_number = re.fullmatch(UNSIGNED_DECIMAL, token)
        if not is_number and token not in ("+", "-", "(", *self.features):
            raise self._unexpected(f"a number or a feature ({', '.join(self.features)})")
        self.tokens.pop(0)
        if token in ("+", "-"):
            return [term if token == "+" else -term for term in self._factor()]
        if token == "(":
            inner = self._sum()
            if self._next() != ")":
                raise self._unexpected("a closing bracket")
            self.tokens.pop(0)
            return inner
        constant = exact_number(token) if is_number else Fraction(0)
        return [*(Fraction(name == token) for name in self.features), constant]

    def _next(self) -> str:
        return self.tokens[0] if self.tokens else ""

    def _unexpected(self, expected: str) -> ValueError:
        found = shown(self.tokens[0]) if self.tokens else "the end"
        return ValueError(f"expected {expected} but found {found}")
