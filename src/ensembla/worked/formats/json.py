"""JSON, for programs. A fraction is text, such as "1/6"; an infinite number is null."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ensembla.worked.document.numbers import fraction_text


def render(content: Mapping[str, Any]) -> str:
    return json.dumps(_encoded(content), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def blanked(results: Any) -> Any:
    """The same keys with null for every answer."""
    if isinstance(results, dict):
        return {key: item if key == "name" else blanked(item) for key, item in results.items()}
    if isinstance(results, list) and results and isinstance(results[0], dict):
        return [blanked(item) for item in results]
    return None


def _encoded(value: Any) -> Any:
    match value:
        case Mapping():
            return {key: _encoded(item) for key, item in value.items()}
        case list() | tuple():
            return [_encoded(item) for item in value]
        case Fraction():
            return fraction_text(value)
        case Decimal():
            return str(value)
        case float() if math.isinf(value):
            return None
    return value
