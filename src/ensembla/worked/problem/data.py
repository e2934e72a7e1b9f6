"""The points of a problem, with their classes or targets, and its queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field

from ensembla.rules.vote import ABSTAIN
from ensembla.worked.document.numbers import short
from ensembla.worked.problem import limits
from ensembla.worked.problem.fields import (
    Coordinates,
    Exact,
    Label,
    LabelField,
    Labels,
    Name,
    Point,
    Problem,
    expect_distinct,
    expect_length,
    up_to,
)
from ensembla.worked.problem.reading import Key, fault, shown

UNDECIDED = "undecided"


class DataProblem(Problem):
    points: Annotated[list[Coordinates], up_to(limits.POINTS)] = []
    labels: Labels = []
    names: Annotated[list[Name], up_to(limits.POINTS)] = []
    features: Annotated[list[Name], up_to(limits.FEATURES)] = []
    queries: Annotated[list[Coordinates], Field(max_length=limits.QUERIES)] = []


class TargetProblem(DataProblem):
    """A problem that may ask for numbers in place of classes."""

    targets: Annotated[list[Exact], up_to(limits.POINTS)] = []


class PoolProblem(DataProblem):
    classifiers: Any = None
    positive: LabelField | None = None


@dataclass(frozen=True)
class Data:
    """`y` holds indices into `classes`, or targets if there are no classes; it may be empty.

    With two classes, the second is the one that a rule gives where it holds.
    """

    names: Sequence[str]
    features: Sequence[str]
    points: Sequence[Point]
    classes: Sequence[Label]
    y: Sequence[Any]
    queries: Sequence[Point]

    @property
    def class_names(self) -> list[str]:
        return [self.show(code) for code in range(len(self.classes))]

    def value(self, output: Any) -> Any:
        """A model's output in the user's terms: a label, a number, or None for no answer."""
        if not self.classes or output is None:
            return output
        return None if output == ABSTAIN else self.classes[output]

    def show(self, output: Any) -> Any:
        """The same for a document."""
        value = self.value(output)
        if isinstance(value, int):
            signed = set(self.classes) == {-1, 1}
            return f"{value:{'+' if signed else '-'}}".replace("-", "−")
        return UNDECIDED if value is None else value

    def named(self, rows: Any) -> list[str]:
        return [self.names[row] for row in rows]

    def query_name(self, index: int) -> str:
        place = f" {point_text(self.queries[index])}" if self.queries else ""
        return f"q{index + 1}{place}"

    def rows(self, key: Key, given: Sequence[Label]) -> list[int]:
        """Points named in a file, as indices."""
        index: dict[Label, int] = {name: row for row, name in enumerate(self.names)}
        index |= {row + 1: row for row in range(len(self.names))}
        for item in given:
            if item not in index:
                expected = f"a point's name, or its number from 1 to {len(self.names)}"
                raise fault(key, f"expected {expected}; got {shown(item)}")
        return [index[item] for item in given]

    def codes(self, key: str | Key, labels: Sequence[Label]) -> list[int]:
        return _codes(key, labels, self.classes)


def point_text(point: Point) -> str:
    return f"({', '.join(map(short, point))})"


def read_data(problem: DataProblem, *, size: int = 0, classes: Sequence[Label] = ()) -> Data:
    """`size` counts the points when the problem gives neither their places nor their labels."""
    targets: list[Fraction] = getattr(problem, "targets", [])
    if targets and problem.labels:
        raise fault("targets", "expected either labels (classes) or targets (numbers), not both")
    size = len(problem.points or problem.labels or targets) or size
    for key, values in ("labels", problem.labels), ("targets", targets), ("names", problem.names):
        if values:
            expect_length(key, values, size, "point")
    expect_distinct("names", problem.names)
    classes = classes or ordered_classes(problem.labels, getattr(problem, "positive", None))
    return Data(
        names=problem.names or [str(row + 1) for row in range(size)],
        features=_features(problem),
        points=problem.points,
        classes=classes,
        y=targets or _codes("labels", problem.labels, classes),
        queries=problem.queries,
    )


def require_examples(data: Data, models: int, key: str) -> None:
    """Check that there is something to fit, and not too much of it."""
    if not data.points:
        raise fault("points", "this key is required")
    if not data.y:
        raise fault("labels", "this key is required")
    work = models * len(data.points) * len(data.features)
    if work > limits.FITTING_WORK:
        limit = f"models fitted × points × features to be at most {limits.FITTING_WORK:,}"
        raise fault(key, f"expected {limit}; got {work:,}")


def ordered_classes(labels: Sequence[Label], positive: Label | None = None) -> list[Label]:
    classes = sorted(set(labels), key=lambda label: (isinstance(label, str), label))
    if classes in ([-1], [1]):
        classes = [-1, 1]
    if len(classes) > limits.CLASSES:
        raise fault("labels", f"expected at most {limits.CLASSES} classes; got {len(classes)}")
    expect_distinct("labels", [str(label) for label in classes])
    if positive is not None:
        classes.append(classes.pop(_codes("positive", [positive], classes)[0]))
    return classes


def _codes(key: str | Key, labels: Sequence[Label], classes: Sequence[Label]) -> list[int]:
    for label in labels:
        if label not in classes:
            known = ", ".join(map(shown, classes))
            raise fault(key, f"expected one of the classes ({known}); got {shown(label)}")
    return [classes.index(label) for label in labels]


def _features(problem: DataProblem) -> list[str]:
    placed = problem.points or problem.queries
    width = len(placed[0]) if placed else 0
    for key, points in ("points", problem.points), ("queries", problem.queries):
        for index, point in enumerate(points):
            expect_length((key, index), point, width, "feature")
    if not problem.features:
        return [f"x{index + 1}" for index in range(width)]
    expect_length("features", problem.features, width, "coordinate of a point")
    expect_distinct("features", problem.features)
    for name in problem.features:
        if not name[0].isalpha():
            raise fault("features", f"expected names that start with a letter; got {shown(name)}")
    return problem.features
