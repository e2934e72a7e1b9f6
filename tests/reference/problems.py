"""Problems shared by the tests of worked solutions."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
EXAMPLE_FILES = sorted(EXAMPLES.glob("*.toml"))

FOUR_POINTS = {"points": [[1, 0], [-1, 0], [0, 1], [0, -1]], "labels": [1, 1, -1, -1]}

# Names that mean something to LaTeX, Markdown or HTML.
AWKWARD_NAMES = [
    r"\textbf{a}_b^c",
    "<b>bold</b> &amp; 5%",
    "*x* | `y` [z](w) $1$ #~",
    "1. --Łódź é",
    "[[{}]] 中 α",
]


def awkward_problems():
    a, b, c, d, e = AWKWARD_NAMES
    data = {
        "title": f"{a} {b} {c}",
        "points": FOUR_POINTS["points"],
        "labels": [a, a, b, b],
        "names": [a, b, c, d],
        "features": ["cost_$", "R&D <%>"],
        "queries": [[0, 0]],
    }
    pool = {d: "cost_$ > 0.5", b: "cost_$ < -0.5", c: "R&D <%> > -0.5", e: "R&D <%> < 0.5"}
    return [
        {"method": "adaboost", **data, "positive": a, "classifiers": pool},
        {"method": "forest", **data, "trees": {c: {}, e: {"split": "cost_$ < 0"}}},
        {"method": "stacking", **data, "members": {d: "stump", c: "1-nn", e: "line"}},
    ]


def large_problem():
    """Wide and long enough that tables must be split and wrapped."""
    points = [[row * 7 % 31, row * row % 17] for row in range(30)]
    labels = [1 if (x - 15) ** 2 + 3 * (y - 8) ** 2 < 150 else -1 for x, y in points]
    pool = {"classifiers": "all stumps", "rounds": 4}
    return {"method": "adaboost", "points": points, "labels": labels, **pool}
