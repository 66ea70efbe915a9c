"""A model's trees as nested splits, the form that every target starts from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ltr_assets.learners.nodes import LARGEST, Tree, read_trees
from ltr_assets.learners.trees import TreeModel


@dataclass(frozen=True)
class Split:
    """`last_left` is the greatest float32 that goes left. A leaf is its value."""

    feature: int
    last_left: np.float32
    missing_left: bool
    left: "Node"
    right: "Node"

    @property
    def first_right(self) -> np.float32:
        return above(self.last_left)


Node = Split | float


@dataclass(frozen=True)
class Forest:
    """The score is the sum of the trees, and `offset` more than the model's. `names` are the features in use."""

    names: list[str]
    trees: list[Node]
    missing_as_zero: bool = False
    offset: float = 0.0

    @classmethod
    def of(cls, model: TreeModel, names: list[str], *, missing_as_zero: bool = False) -> Self:
        trees = read_trees(model.text)
        used = sorted({feature for tree in trees for feature in tree.feature.tolist()})

        def read(tree: Tree, node: int) -> Node:
            if node < 0 or not len(tree.feature):
                return float(tree.leaves[~node])
            last_left = min(tree.last_left[node], below(LARGEST))  # some value must be left to go right
            missing_left = last_left >= 0 if missing_as_zero else tree.missing_left[node]
            children = read(tree, tree.left[node]), read(tree, tree.right[node])
            return Split(used.index(tree.feature[node]), last_left, bool(missing_left), *children)

        return cls([names[feature] for feature in used], [read(tree, 0) for tree in trees], missing_as_zero)

    def never_negative(self) -> Self:
        """Each tree raised until its lowest leaf is 0, so that not even rounding gives a sum below 0."""

        def raised(node: Node, by: float) -> Node:
            if isinstance(node, Split):
                return replace(node, left=raised(node.left, by), right=raised(node.right, by))
            return node + by

        lifts = [-min(node for node in nodes(tree) if not isinstance(node, Split)) for tree in self.trees]
        return replace(self, trees=list(map(raised, self.trees, lifts)), offset=self.offset + sum(lifts))


def nodes(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Split):
        yield from nodes(node.left)
        yield from nodes(node.right)


def above(value: np.float32) -> np.float32:
    return np.nextafter(value, LARGEST)


def below(value: np.float32) -> np.float32:
    return np.nextafter(value, -LARGEST)


def short(value: float | np.float32) -> float:
    """The number with the fewest digits that a reader of float32 takes for `value`."""
    return float(str(np.float32(value)))
