"""A forest as a document."""

from collections.abc import Iterator, Sequence

from ensembla.rules.vote import ABSTAIN
from ensembla.runtime.text import counted
from ensembla.worked.document.model import (
    Block,
    Figure,
    Heading,
    commas,
    paragraph,
    strong,
    table,
    verb,
)
from ensembla.worked.methods.forest.solver import Forest, Tree
from ensembla.worked.methods.shared import points_section
from ensembla.worked.models.trees import Node, leader
from ensembla.worked.pictures.plane import MOST_BOUNDARIES, can_map, point_map
from ensembla.worked.pictures.shapes import Drawing
from ensembla.worked.pictures.tree import MOST_LEAVES, Box, tree_drawing, tree_sketch
from ensembla.worked.problem.data import Data
from ensembla.worked.problem.fields import Point

_IMPURITIES = {
    "gini": "Gini impurity, $1 − Σ p^{2}$",
    "entropy": "entropy, $−Σ p log_{2} p$",
    "error": "error, $1 − max p$",
}


def write_up(forest: Forest) -> Iterator[Block]:
    yield from points_section(forest.data)
    yield from _method(forest)
    for tree in forest.trees:
        yield from _tree(forest, tree)
    for index, query in enumerate(forest.data.queries):
        yield Heading(f"The forest on query {forest.data.query_name(index)}")
        yield from _query(forest, query)
    yield from _on_the_points(forest)


def _method(forest: Forest) -> Iterator[Block]:
    problem = forest.problem
    yield Heading("The method")
    if any(tree.grown for tree in forest.trees):
        drawn = ""
        if problem.max_features:
            drawn = f" of {counted(problem.max_features, 'feature')} drawn at random for the node"
        yield paragraph(
            "To grow a tree, try every cut halfway between two values{}. Score it by each side's "
            + _IMPURITIES[problem.criterion]
            + ", weighted by that side's share of the points. Take the lowest score (on a tie, the "
            "first listed), and go on until a node is pure, cannot be cut, or lies at depth {}.",
            drawn,
            problem.max_depth,
        )
    yield paragraph(
        "Pass the points down each tree and count the classes in every leaf. A tree's answer is "
        "the distribution in the leaf that a query reaches, and the forest's is the mean of these."
    )


def _tree(forest: Forest, tree: Tree) -> Iterator[Block]:
    data = forest.data
    yield Heading(f"Tree {tree.name}")
    is_drawn = tree.root.rows != list(range(len(data.y)))
    if is_drawn:
        template = "It learns from the points {}. A point drawn twice counts twice."
        yield paragraph(template, commas(data.named(tree.root.rows)))
    for index, node in enumerate(tree.searched, 1):
        yield from _split(forest, index, node)
    if tree.searched:
        yield Heading("The tree", 2)
    if len(tree.leaves) <= MOST_LEAVES:
        boxes = _boxes(data, tree, tree.root, counts=True)
        bare = tree_drawing(tree.name, _boxes(data, tree, tree.root, counts=False))
        caption = f"Tree {tree.name}, with the count of each class in its leaves."
        drawings = [tree_drawing(tree.name, boxes)]
        unsolved = Drawing(tree.name, bare.width, bare.height) if tree.grown else bare
        task = "Draw the tree." if tree.grown else "Count each class in every leaf."
        yield Figure(drawings, caption, [unsolved], task, tree_sketch(boxes))
    yield paragraph("Each point's path to its leaf. Leaves are numbered from the yes side.")
    paths = [
        [
            *(data.names[row], data.show(data.y[row]), *[tree.root.rows.count(row)] * is_drawn),
            *(_path(data, tree.root.leaf_of(point)), tree.leaf_number(point)),
        ]
        for row, point in enumerate(data.points)
    ]
    header = ["point", "class", *["times drawn"] * is_drawn, "path", "leaf"]
    yield table(header, paths, given=2 + is_drawn)
    yield paragraph("Each leaf's counts, and the distribution they give.")
    header = ["leaf", "conditions", f"counts of {commas(data.class_names)}", *_share_names(data)]
    rows = [
        [number, _path(data, leaf), commas(leaf.counts(data)), *_shares(data, leaf)]
        for number, leaf in enumerate(tree.leaves, 1)
    ]
    yield table(header, rows, given=1 if tree.grown else 2)


def _split(forest: Forest, index: int, node: Node) -> Iterator[Block]:
    data, impurity = forest.data, node.impurity(forest.data, forest.problem.criterion)
    yield Heading(f"Split {index}", 2)
    yield paragraph(
        ("Where [[{}]], the node" if node.path else "The root{}")
        + " holds the points [[{}]]. Its impurity is [[{}]].",
        _path(data, node) if node.path else "",
        commas(data.named(sorted(node.rows))),
        impurity,
    )
    tried = {candidate.rule.coefficients.index(1) for candidate in node.candidates}
    if len(tried) < len(data.features):
        names = [data.features[feature] for feature in sorted(tried)]
        yield paragraph("Only {} tried here.", verb(names, "is", "are"))
    rows = [
        [
            candidate.rule.text(data.features),
            *(commas(candidate.yes), commas(candidate.no), candidate.impurity),
            strong("chosen") if candidate.rule == node.rule else "tied" * candidate.is_best,
        ]
        for candidate in node.candidates
    ]
    classes = commas(data.class_names)
    header = ["cut", f"{classes} if yes", f"{classes} if no", "weighted impurity", "choice"]
    yield table(header, rows, given=0 if node.path else 1)


def _query(forest: Forest, query: Point) -> Iterator[Block]:
    data, mean = forest.data, forest.mean(query)
    leaves = [tree.root.leaf_of(query) for tree in forest.trees]
    rows = [
        [tree.name, _path(data, leaf), tree.leaf_number(query), *_shares(data, leaf)]
        for tree, leaf in zip(forest.trees, leaves, strict=True)
    ]
    answer = strong(data.show(leader(mean)))
    header = ["tree", "path", "leaf", *_share_names(data)]
    yield table(header, [*rows, ["mean", "", "", *mean, answer]], has_total=True)
    empty = "A tree whose leaf is empty has no say. " * any(not leaf.rows for leaf in leaves)
    yield paragraph("{}The forest's answer is [[{}]].", empty, answer)


def _on_the_points(forest: Forest) -> Iterator[Block]:
    data = forest.data
    answers = [leader(forest.mean(point)) for point in data.points]
    missed = [row for row, y in enumerate(data.y) if answers[row] != y]
    yield Heading("The forest on the given points")
    yield paragraph(
        "Points that the forest gets wrong or leaves undecided: [[{}]].", commas(data.named(missed))
    )
    if not can_map(data) or sum(len(tree.leaves) - 1 for tree in forest.trees) > MOST_BOUNDARIES:
        return

    def regions(title: str, trees: Sequence[Tree]) -> Drawing:
        part = Forest(forest.problem, data, list(trees))
        rules = [rule for tree in trees for rule in tree.root.rules()]
        return point_map(
            data,
            title,
            rules=rules,
            classify=lambda point: leader(part.mean(point)),
            outlined=False,
        )

    drawings = [regions(f"Tree {tree.name}", [tree]) for tree in forest.trees[:3]]
    yield Figure(
        [*drawings, regions("The forest", forest.trees)], "Regions by class. Grey is undecided."
    )


def _path(data: Data, node: Node) -> str:
    return ", ".join(rule.text(data.features) for rule in node.path) or "none"


def _share_names(data: Data) -> list[str]:
    return [*(f"P({name})" for name in data.class_names), "verdict"]


def _shares(data: Data, leaf: Node) -> list[object]:
    shares = leaf.distribution(data).tolist() if leaf.rows else ["empty"] * len(data.classes)
    return [*shares, data.show(leader(leaf.counts(data)))]


def _boxes(data: Data, tree: Tree, node: Node, counts: bool) -> Box:
    if node.rule:
        children = tuple(_boxes(data, tree, child, counts) for child in node.children)
        return Box([node.rule.text(data.features)], children)
    tally = zip(data.class_names, node.counts(data), strict=True)
    lines = [f"{name}: {count if counts else '…'}" for name, count in tally]
    winner = leader(node.counts(data))
    fill = "paper" if not counts else "grid" if winner == ABSTAIN else f"tint{winner}"
    return Box([f"leaf {tree.leaves.index(node) + 1}", *lines], fill=fill)
