"""Model files: one versioned, checksummed file without pickle. See docs/model-format.md."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ensembla.files.models import container
from ensembla.files.models.container import FORMAT_VERSION
from ensembla.files.models.document import Decoder, Encoder
from ensembla.files.models.errors import (
    ModelFileError,
    UntrustedTypesError,
    blaming_file,
    require,
)
from ensembla.runtime.atomic import atomic_write

__all__ = [
    "FORMAT_VERSION",
    "ModelFile",
    "ModelFileError",
    "UntrustedTypesError",
    "load",
    "read",
    "save",
]

Path = str | os.PathLike[str]
Trusted = Iterable[str | type]


@dataclass(frozen=True)
class ModelFile:
    """All that a model file holds."""

    model: Any
    notes: dict[str, Any]
    format_version: int


def save(model: Any, path: Path, notes: dict[str, Any] | None = None) -> None:
    """Write an estimator, and any `notes` that JSON can hold, to a file.

    If anything goes wrong, a file that was at `path` stays as it was.
    """
    if not _is_estimator(model):
        raise TypeError(f"save(model, path) needs an estimator; got {type(model).__name__}.")
    if not isinstance(notes, dict | None):
        raise TypeError(f"notes must be a dict; got {type(notes).__name__}.")
    encoder = Encoder()
    document = {
        "model": encoder.value(model),
        "notes": encoder.value(json.loads(json.dumps(notes or {}))),
        "objects": encoder.objects,
    }
    pieces = container.assemble(document)
    with atomic_write(path) as stream:
        stream.writelines(pieces)


def load(path: Path, trusted: Trusted = ()) -> Any:
    """Return the estimator in a model file, without running any code from it.

    Members from other libraries load only if skops trusts their types, or `trusted` names them.
    """
    return read(path, trusted).model


def read(path: Path, trusted: Trusted = ()) -> ModelFile:
    """Like `load`, but return the notes and the format version as well."""
    trusted = [trusted] if isinstance(trusted, str) else list(trusted)
    with open(path, "rb") as stream, blaming_file(path):
        version, document, blocks = container.take_apart(stream)
        decoder = Decoder(document["objects"], blocks, trusted)
        model, notes = decoder.value(document["model"]), decoder.value(document["notes"])
        require(_is_estimator(model) and isinstance(notes, dict), "it holds no estimator")
    return ModelFile(model, notes, version)


def _is_estimator(model: Any) -> bool:
    return hasattr(model, "fit") and not isinstance(model, type)
