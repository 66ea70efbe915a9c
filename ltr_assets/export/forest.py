"""A model's trees, with LightGBM's rules for thresholds and missing values spelled out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ltr_assets.learners.trees import TreeModel

LARGEST = np.finfo(np.float32).max
_READ_AS_ZERO = np.float32(1e-35)  # LightGBM takes any value no further from 0 than this for 0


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
        dumped = [tree["tree_structure"] for tree in model.booster.dump_model()["tree_info"]]
        used = sorted({feature for tree in dumped for feature in _features_of(tree)})

        def read(node: dict[str, Any]) -> Node:
            if "leaf_value" in node:
                return float(node["leaf_value"])
            last_left = _last_left(node["threshold"])
            # Where training saw no missing value, LightGBM reads one as 0, whatever `default_left` says.
            learned = node["missing_type"] == "NaN" and not missing_as_zero
            missing_left = node["default_left"] if learned else bool(last_left >= 0)
            children = read(node["left_child"]), read(node["right_child"])
            return Split(used.index(node["split_feature"]), last_left, missing_left, *children)

        return cls([names[feature] for feature in used], [read(tree) for tree in dumped], missing_as_zero)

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


def _features_of(node: dict[str, Any]) -> set[int]:
    if "leaf_value" in node:
        return set()
    return {node["split_feature"]} | _features_of(node["left_child"]) | _features_of(node["right_child"])


def _last_left(threshold: float) -> np.float32:
    """Features are float32 and LightGBM's thresholds are doubles: infinite where it only sets missing values apart."""
    nearest = np.float32(min(max(threshold, -float(LARGEST)), float(below(LARGEST))))
    last = below(nearest) if float(nearest) > threshold else nearest
    if abs(last) <= _READ_AS_ZERO:
        return _READ_AS_ZERO if threshold >= 0 else below(-_READ_AS_ZERO)
    return last
