"""From a TOML file or a mapping to checked values, with errors that name the key."""

import difflib
import os
import re
import reprlib
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ensembla.worked.problem import limits

Source = str | os.PathLike[str] | Mapping[str, Any]
Key = tuple[str | int, ...]
_Model = TypeVar("_Model", bound=BaseModel)

# tomllib's time and memory grow as the square of a dotted key's length.
_KEY_PART = r"""[\w-]++|'[^'\n]*+'|"(?:[^"\\\n]|\\.)*+\""""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{limits.KEY_PARTS}}}")

_EXPECTED = {
    "list_type": "a list",
    "dict_type": "a table",
    "string_type": "text",
    "model_type": "a table",
    "int_type": "a whole number",
    "literal_error": "{expected}",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
    "too_short": "at least {min_length} item(s)",
    "too_long": "at most {max_length} items",
}


class ProblemError(ValueError):
    """A fault in a problem or in a file of answers."""


def fault(key: str | Key, message: str) -> ProblemError:
    return ProblemError(f"{key if isinstance(key, str) else key_text(key)}: {message}")


def key_text(key: Key) -> str:
    """A path such as `points[2]`, counting from 1 as the documents do."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{repr(part)[1:-1]}" for part in key)
    return "".join(parts).removeprefix(".")


def shown(value: Any) -> str:
    """A short form of what the user wrote, for a message."""
    if isinstance(value, list | dict):
        return f"a {'list' if isinstance(value, list) else 'table'} of {len(value)}"
    return reprlib.repr(value) if isinstance(value, str) else f"{value!s:.40}"


def suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"did you mean {close[0]}?" if close else f"expected one of {', '.join(known[:20])}"


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Put the file's name in front of any fault found inside the block."""
    try:
        yield
    except ProblemError as error:
        if isinstance(source, Mapping) or _is_toml_text(source):
            raise
        raise ProblemError(f"{os.fspath(source)}: {error}") from None


def read(source: Source) -> dict[str, Any]:
    """The keys of a file, of TOML text or of a mapping. Decimals keep the digits written."""
    try:
        return _plain(source if isinstance(source, Mapping) else _parsed(_text(source)))
    except UnicodeDecodeError:
        raise ProblemError("expected UTF-8 text; save the file with that encoding") from None
    except RecursionError:
        raise ProblemError("lists or tables are nested too deeply") from None
    except ProblemError:
        raise
    except (ArithmeticError, ValueError):
        raise ProblemError("a number has too many digits") from None


def validated(model: type[_Model], given: Any, *prefix: str | int) -> _Model:
    try:
        return model.model_validate(given)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one, and is the more useful to hear about.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    key = (*prefix, *(part for part in error["loc"] if part != "[key]"))
    raise fault(key, _explain(error, list(model.model_fields)))


def _explain(error: Any, known_keys: list[str]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "missing":
        return "this key is required"
    if kind == "extra_forbidden":
        return f"unknown key; {suggestion(str(error['loc'][-1]), known_keys)}"
    if kind == "value_error":
        expected = str(context["error"])
    else:
        expected = f"expected {_EXPECTED[kind].format(**context)}" if kind in _EXPECTED else ""
    return f"{expected or error['msg']}; got {shown(error['input'])}"


def _is_toml_text(source: Source) -> bool:
    return isinstance(source, str) and "\n" in source


def _text(source: str | os.PathLike[str]) -> str:
    if _is_toml_text(source):
        content = str(source).encode()
    else:
        with open(source, "rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    if len(content) > limits.FILE_BYTES:
        raise ProblemError(f"expected at most {limits.FILE_BYTES:,} bytes")
    return content.decode("utf-8-sig")


def _parsed(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise ProblemError(f"expected at most {limits.KEY_PARTS} parts in a dotted key")
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        message = f"not valid TOML: {error}"
    if place := re.search(r"line (\d+), column (\d+)\)$", message):
        line, column = text.split("\n")[int(place[1]) - 1].rstrip("\r"), int(place[2])
        # repr shows what an editor hides, such as a no-break space.
        message += f", in {line[max(0, column - 30) : column + 30]!r}"
    raise ProblemError(f'{message}. Text and fractions go in straight quotes, as in "1/6"')


def _plain(value: Any) -> Any:
    """Arrays and tuples as lists, and a float as the decimal it prints as."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, int) and value.bit_length() > 10_000:
        raise OverflowError
    return Decimal(repr(value)) if isinstance(value, float) else value
