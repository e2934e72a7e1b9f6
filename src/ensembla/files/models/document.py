"""Python values as JSON, and back.

Null, booleans, numbers, text and lists stand for themselves; anything else is {tag: content}.
Objects stand in one list and refer only to earlier ones, so they can be shared but form no cycle.
"""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import sklearn

from ensembla.files.models import foreign, limits
from ensembla.files.models.arrays import holds_numbers, pack_array, size_of, unpack_array
from ensembla.files.models.container import Block, Blocks, compress
from ensembla.files.models.errors import ModelFileError, Unsound, require
from ensembla.files.models.registry import kind_named, name_of
from ensembla.files.models.trees import pack_trees, unpack_trees
from ensembla.inputs.values import is_pandas
from ensembla.tree.trees import Trees

_PLAIN = frozenset({type(None), bool, int, str})
# Tag -> the type, how it becomes text, and how text becomes it.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
}
_TEXT_TAGS = {cls: tag for tag, (cls, _, _) in _AS_TEXT.items()}
_COLLECTIONS = {"tuple": tuple, "set": set}


class _Extent:
    """Follows the nesting and number of objects as if shared ones were written out each time."""

    def __init__(self) -> None:
        self._finished: list[tuple[int, int]] = []
        # For each unfinished object: its count, the deepest level in it, and its own level.
        self._open = [[0, 0, 0]]

    def begin_object(self, depth: int) -> None:
        self._open.append([1, depth, depth])

    def end_object(self) -> None:
        count, deepest, depth = self._open.pop()
        self._finished.append((count, deepest - depth))

    def reach(self, depth: int) -> None:
        self._open[-1][1] = max(self._open[-1][1], depth)
        if depth > limits.MAX_NESTING:
            raise ModelFileError(f"is nested past the limit of {limits.MAX_NESTING} levels.")

    def refer(self, position: int, depth: int) -> None:
        count, height = self._finished[position]
        self.reach(depth + height)
        self._open[-1][0] += count
        if self._open[-1][0] > limits.MAX_OBJECTS:
            raise ModelFileError(f"has parts past the limit of {limits.MAX_OBJECTS:,}.")


class Encoder:
    """Turns values into JSON with blocks in it, and gathers their `objects`."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        # Holding each object keeps its id from being reused.
        self._known: dict[int, tuple[int, Any]] = {}
        self._extent = _Extent()

    def value(self, value: Any) -> Any:
        """Encode any value."""
        try:
            return self._encode(value, 0)
        except ModelFileError as error:
            raise ValueError(f"The model cannot be saved: it {error}") from None
        except Unsound as error:
            raise ValueError(f"The model cannot be saved: {error}.") from error

    def _encode(self, value: Any, depth: int) -> Any:
        cls = type(value)
        if cls in _PLAIN or (cls is float and isfinite(value)):
            return value
        self._extent.reach(depth + 1)
        if cls is list:
            return self._items(value, depth)
        if cls in (tuple, set):
            return {cls.__name__: self._items(value, depth)}
        if cls is dict:
            return {"dict": [self._items(value, depth), self._items(value.values(), depth)]}
        if cls in _TEXT_TAGS:
            return {_TEXT_TAGS[cls]: _AS_TEXT[_TEXT_TAGS[cls]][1](value)}
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value), depth)}
        if cls in (np.ndarray, np.memmap, range) or (is_pandas(value) and value.ndim == 1):
            return {"array": self._array(np.asarray(value), depth)}
        if id(value) not in self._known:
            self._add_object(value, depth)
        position = self._known[id(value)][0]
        self._extent.refer(position, depth)
        return {"object": position}

    def _items(self, items: Any, depth: int) -> list[Any]:
        if _PLAIN.issuperset(map(type, items)):
            return list(items)
        return [self._encode(item, depth + 1) for item in items]

    def _array(self, array: np.ndarray, depth: int) -> dict[str, Any]:
        if holds_numbers(array.dtype):
            # The order in memory decides the last bit of a matrix product.
            by_column = array.ndim == 2 and array.strides[0] < array.strides[1]
            return pack_array(array.T) | {"transposed": True} if by_column else pack_array(array)
        require(array.dtype.kind in "OSTU", f"it holds an array of the type {array.dtype}")
        return {
            "type": "T" if array.dtype.kind == "T" else array.dtype.str[1:],
            "shape": array.shape,
            "items": self._items(array.ravel().tolist(), depth),
            "block": Block(b"", array.nbytes),
        }

    def _add_object(self, value: Any, depth: int) -> None:
        self._extent.begin_object(depth)
        if type(value) is Trees:
            entry = {"class": "Trees", "state": pack_trees(value)}
        elif name := name_of(type(value)):
            state = kind_named(name).state_of(value)
            entry = {
                "class": name,
                "state": {k: self._encode(v, depth + 1) for k, v in state.items()},
            }
        else:
            archive, ours = foreign.dump(value, _is_ours)
            state = {"bytes": len(archive), "block": compress(archive, len(archive))}
            state |= {"parts": self._encode(ours, depth + 1), "scikit-learn": sklearn.__version__}
            entry = {"class": "Foreign", "state": state}
        self._extent.end_object()
        self._known[id(value)] = len(self.objects), value
        self.objects.append(entry)


def _is_ours(part: Any) -> bool:
    cls = type(part)
    return cls is Trees or (cls.__module__.startswith("ensembla.") and name_of(cls) is not None)


class Decoder:
    """Builds and checks a document's objects, then turns its JSON into values."""

    def __init__(self, entries: list[dict[str, Any]], blocks: Blocks, trusted: list[Any]) -> None:
        self._blocks, self._extent = blocks, _Extent()
        self._objects: list[Any] = []
        archives = {
            position: self._archive(entry["state"])
            for position, entry in enumerate(entries)
            if entry["class"] == "Foreign"
        }
        foreign.require_trust(archives.values(), trusted)
        for position, entry in enumerate(entries):
            name, state = entry["class"], entry["state"]
            self._extent.begin_object(0)
            if name == "Trees":
                built = unpack_trees(state, blocks)
            elif name == "Foreign":
                ours, version = self.value(state["parts"], 1), state["scikit-learn"]
                built = foreign.load(archives.pop(position), ours, trusted, version)
            else:
                built = kind_named(name).build({k: self.value(v, 1) for k, v in state.items()})
            self._extent.end_object()
            self._objects.append(built)

    def value(self, encoded: Any, depth: int = 0) -> Any:
        """Decode any value."""
        if type(encoded) not in (list, dict):
            return encoded
        self._extent.reach(depth + 1)
        if type(encoded) is list:
            return self._items(encoded, depth)
        ((tag, content),) = encoded.items()
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self._items(content, depth))
        if tag == "dict":
            keys, values = (self._items(items, depth) for items in content)
            return dict(zip(keys, values, strict=True))
        if tag in ("array", "scalar"):
            array = self._array(content, depth)
            return array if tag == "array" else array[()]
        if tag == "object":
            require(0 <= content < len(self._objects), "a part is missing")
            self._extent.refer(content, depth)
            return self._objects[content]
        return _AS_TEXT[tag][2](content)

    def _items(self, items: Any, depth: int) -> list[Any]:
        require(type(items) is list, "a list is expected")
        if _PLAIN.issuperset(map(type, items)):
            return items
        return [self.value(item, depth + 1) for item in items]

    def _array(self, packed: dict[str, Any], depth: int) -> np.ndarray:
        if "items" not in packed:
            array = unpack_array(packed, self._blocks)
            return array.T if packed.get("transposed") else array
        letter, length = packed["type"][0], packed["type"][1:]
        require(letter in "OSTU" and (length.isdecimal() or not length), "an unknown array type")
        dtype, items = np.dtype(packed["type"]), self._items(packed["items"], depth)
        require(dtype.itemsize and len(items) == size_of(packed), "an array has a wrong shape")
        self._blocks.spend(len(items) * dtype.itemsize)
        array = np.fromiter(items, object, len(items))
        return array.astype(dtype, copy=False).reshape(packed["shape"])

    def _archive(self, state: dict[str, Any]) -> bytes:
        self._blocks.spend(state["bytes"])
        return self._blocks.unpack(state["block"], state["bytes"])
