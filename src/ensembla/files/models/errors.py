"""What can be wrong with a model file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class ModelFileError(ValueError):
    """A file cannot be loaded as a model."""


class UntrustedTypesError(ModelFileError):
    """A file holds foreign `types` that the caller has not named."""

    types: list[str]


class Unsound(ValueError):
    """Something breaks a rule of the format."""


def require(condition: object, otherwise: str) -> None:
    """Check one rule of the format."""
    if not condition:
        raise Unsound(otherwise)


@contextmanager
def blaming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn any failure to make sense of a file into one error that names it."""
    try:
        yield
    except ModelFileError as error:
        error.args = (f"{os.fspath(path)} {error}",)
        raise
    except (OSError, MemoryError, Warning):
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, Unsound) else "its content is malformed"
        raise ModelFileError(
            f"{os.fspath(path)} is a damaged file: {cause}. Restore it from a copy, or save the "
            "model again."
        ) from error
