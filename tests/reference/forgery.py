"""Model files that are altered inside, and then given the right checksum again."""

import numpy as np

from ensembla.files.models import container
from ensembla.files.models.arrays import pack_array, unpack_array
from ensembla.files.models.container import Block


class Array:
    """An array of a document, unpacked."""

    def __init__(self, values, transposed):
        self.values, self.transposed = values, transposed


def opened(path):
    """Return a file's document, with an `Array` in place of each array of numbers."""
    content = path.read_bytes()
    with path.open("rb") as stream:
        _, document, blocks = container.take_apart(stream)

    def unpacked(node):
        if isinstance(node, list):
            return [unpacked(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "planes" in node:
            return Array(unpack_array(node, blocks).copy(), node.get("transposed", False))
        return {
            key: Block(content[item[0] :][: item[1]], 0) if key == "block" else unpacked(item)
            for key, item in node.items()
        }

    return unpacked(document)


def packed(node):
    """Return a document, or a part of one, as it is written."""
    if isinstance(node, Array):
        return pack_array(node.values) | {"transposed": node.transposed}
    if isinstance(node, dict):
        return {key: packed(item) for key, item in node.items()}
    return [packed(item) for item in node] if isinstance(node, list | tuple) else node


def write(document, path):
    path.write_bytes(b"".join(container.assemble(packed(document))))
    return path


def state(document, name):
    """Return the state of the last object of a class."""
    return [entry["state"] for entry in document["objects"] if entry["class"] == name][-1]


def places(node):
    """Yield (container, key) for every part of a document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def mutate(document, random):
    """Change one part: an array's numbers or shape, an array's description, or any other value."""
    everywhere = list(places(document))
    arrays = [(node, key) for node, key in everywhere if isinstance(node[key], Array)]
    kind = random.integers(5)
    node, key = _pick(arrays if arrays and kind < 3 else everywhere, random)
    if not isinstance(node[key], Array):
        _change_value(node, key, _pick(everywhere, random), random)
    elif kind == 2:
        node[key] = packed(node[key])
        _change_value(*_pick(list(places(node[key])), random), (node, key), random)
    else:
        node[key].values = _changed_array(node[key].values, random)


def _pick(choices, random):
    return choices[random.integers(len(choices))]


def _change_value(node, key, other, random):
    value, choice = node[key], random.integers(6)
    if choice == 0:
        del node[key]
    elif choice == 1:
        node[key] = packed(other[0][other[1]])
    elif choice < 5 and type(value) is int:
        node[key] = _pick([value - 1, value + 1, 2 * value, 0, -1, 2**31, 2**63], random)
    elif choice < 5 and type(value) is list and value:
        node[key] = _pick([value[:-1], packed(value + value[-1:]), value[::-1]], random)
    else:
        node[key] = _pick([None, True, False, 0, 1.5, "", "x", [], {}, {"float": "nan"}], random)


def _changed_array(array, random):
    if not array.ndim or not array.size or random.random() < 0.25:
        array = np.atleast_1d(array)
        longer = np.concatenate([array, array[-1:]])
        return _pick([array[:-1], longer, array[..., :-1], array[None], array.astype("f4")], random)
    position = random.integers(array.size)
    if array.dtype.kind == "f":
        choices = [np.nan, np.inf, -1, 0, 1e30]
    else:
        value = int(array.flat[position])
        choices = [value - 1, value + 1, value + 2, 0, 1, 2, 7, 255, 2**31 - 1, -1]
    array.flat[position] = np.array(_pick(choices, random)).astype(array.dtype)
    return array
