"""What ``fit`` keeps in a model file beside the model, for the other commands to use."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ensembla.diagnostics.ruler import Ruler
from ensembla.diagnostics.scores import Score
from ensembla.files import models
from ensembla.files.tables.matching import Recipe
from ensembla.inputs.schema import Schema

_KEY = "command_line"


@dataclass(frozen=True)
class Training:
    """Part of the model file format: a new field needs a default, and none may change meaning.

    A model saved from Python has the defaults.
    """

    method: str | None = None
    rows: int | None = None
    recipe: Recipe = field(default_factory=Recipe)
    score: Score | None = None
    witnesses: list[int] = field(default_factory=list)
    ruler: Ruler | None = None


@dataclass(frozen=True)
class Saved:
    model: Any
    training: Training
    format_version: int

    @property
    def schema(self) -> Schema:
        if getattr(self.model, "schema_", None) is None:
            raise ValueError(
                f"This {type(self.model).__name__} does not record its columns, so a file cannot "
                "be matched to it. Use it from Python, with ensembla.load."
            )
        return self.model.schema_

    @property
    def classes(self) -> Any:
        """The labels of a classifier, or None for a regressor."""
        return getattr(self.model, "classes_", None)

    def require_one_output(self) -> None:
        if getattr(self.model, "n_outputs_", 1) > 1:
            raise ValueError("This model has several targets. Use it from Python.")


def save(model: Any, training: Training, path: Path) -> None:
    models.save(model, path, notes={_KEY: asdict(training)})


def load(path: Path, trusted: list[str] | None) -> Saved:
    content = models.read(path, trusted=trusted or ())
    try:
        training = TypeAdapter(Training).validate_python((content.notes or {}).get(_KEY, {}))
    except ValidationError as error:
        raise ValueError(f"{path} has damaged notes on its training. Fit it again.") from error
    return Saved(content.model, training, content.format_version)
