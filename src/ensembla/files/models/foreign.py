"""Objects from other libraries, which skops stores.

Our own objects inside one, such as a forest in a grid search, are taken out and leave a marker, so
that they get our format and our checks.
"""

import copy
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import sklearn

from ensembla.files.models.errors import ModelFileError, Unsound, UntrustedTypesError, require

_MARKER = "ensembla part"
_MERSENNE_WORDS = 624


def dump(value: Any, is_ours: Callable[[Any], bool]) -> tuple[bytes, list[Any]]:
    """Return a skops archive, and our objects that the markers in it stand for."""
    import skops.io

    ours = []
    for part in _parts(value, is_ours):
        if is_ours(part):
            ours.append(part)
        else:
            _require_importable(part if isinstance(part, FunctionType | type) else type(part))
    markers = {id(part): {_MARKER: position} for position, part in enumerate(ours)}
    try:
        archive = skops.io.dumps(copy.deepcopy(value, markers) if ours else value)
        # skops writes some objects that it cannot read. Better to learn that now.
        skops.io.loads(archive, skops.io.get_untrusted_types(data=archive))
    except Exception as error:
        raise Unsound(f"skops cannot store its {type(value).__name__} ({error})") from error
    return archive, ours


def require_trust(archives: Iterable[bytes], trusted: list[Any]) -> None:
    """Refuse, all at once, the types that neither skops nor the caller trusts."""
    found: set[str] = set()
    for archive in archives:
        import skops.io

        entries = zipfile.ZipFile(io.BytesIO(archive)).infolist()
        plain = all(entry.compress_type == zipfile.ZIP_STORED for entry in entries)
        fitting = sum(entry.file_size for entry in entries) <= len(archive)
        require(plain and fitting, "a foreign member claims more content than its size allows")
        found.update(skops.io.get_untrusted_types(data=archive))
    if untrusted := sorted(found - set(_names(trusted))):
        error = UntrustedTypesError(
            f"holds types that can run code or crash when loaded: {', '.join(untrusted)}. If you "
            f"trust the file, pass trusted={untrusted} to load, or --trust with each on the "
            "command line."
        )
        error.types = untrusted
        raise error


def load(archive: bytes, ours: list[Any], trusted: list[Any], saved_with: str) -> Any:
    """Build a foreign object, with ours back in place. `saved_with` is a scikit-learn version."""
    import skops.io

    try:
        value = skops.io.loads(archive, _names(trusted))
    except Exception as error:
        if saved_with != sklearn.__version__ and not isinstance(error, ModuleNotFoundError):
            raise ModelFileError(
                f"holds a member from scikit-learn {saved_with[:20]}, which {sklearn.__version__} "
                "cannot read. Load it with that version, or use ensembla's own trees as members."
            ) from error
        if not isinstance(error, ImportError | AttributeError):
            raise
        raise ModelFileError(
            f"needs code that is not installed, or is of another version: {error}."
        ) from error
    originals = {}
    for part in _parts(value, _is_marker):
        if _is_marker(part):
            originals[id(part)] = ours[part[_MARKER]]
        elif isinstance(part, np.random.RandomState | np.random.Generator):
            _check_generator(part)
    return copy.deepcopy(value, originals) if originals else value


def _is_marker(part: Any) -> bool:
    return type(part) is dict and _MARKER in part


def _parts(value: Any, is_end: Callable[[Any], bool]) -> Iterator[Any]:
    """Yield an object and all that it holds, each once, without looking inside the ends."""
    waiting, seen = [value], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | int | float) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        if is_end(part) or isinstance(part, type | FunctionType | ModuleType):
            continue
        if isinstance(part, dict):
            waiting.extend(part.values())
        elif isinstance(part, list | tuple | set):
            waiting.extend(part)
        elif isinstance(part, np.ndarray) and part.dtype.kind == "O":
            waiting.extend(part.flat)
        elif isinstance(part, partial):
            waiting.extend((part.func, part.args, part.keywords))
        else:
            waiting.extend(getattr(part, "__dict__", {}).values())


def _require_importable(code: Any) -> None:
    name = code.__qualname__
    require(
        "<" not in name,
        f"it holds {name}, and a model file holds no code. Define that at the top level of a "
        "module, so that it can be stored by name",
    )


def _check_generator(generator: np.random.RandomState | np.random.Generator) -> None:
    # NumPy takes a generator's position in its buffer on trust.
    is_legacy = isinstance(generator, np.random.RandomState)
    state: Any = generator.get_state(False) if is_legacy else generator.bit_generator.state  # type: ignore[union-attr]
    positions = state["state"].get("pos", 0), state.get("buffer_pos", 0)
    require(0 <= min(positions) <= max(positions) <= _MERSENNE_WORDS, "a generator is broken")


def _names(trusted: list[Any]) -> list[str]:
    return [t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in trusted]
