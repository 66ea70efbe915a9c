"""What every export target takes, a `Forest` of nested splits, and what it gives, an `Export`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ltr_assets.learners.trees import MISSING_GOES_LEFT, MISSING_IS_NAN, TreeModel

LARGEST = np.finfo(np.float32).max
_READ_AS_ZERO = np.float32(1e-35)  # LightGBM takes any value no further from 0 than this for 0


@dataclass(frozen=True)
class Export:
    """`content` is the JSON for the engine, and `notes` say how to use it. Its scores are the model's + `offset`."""

    content: dict[str, Any]
    features: list[str]
    offset: float
    notes: list[str]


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
    """The trees sum to the model's score plus `offset`. `names` are the features that some tree reads."""

    names: list[str]
    trees: list[Node]
    missing_as_zero: bool = False
    offset: float = 0.0

    @classmethod
    def of(cls, model: TreeModel, names: list[str], *, missing_as_zero: bool = False) -> Self:
        # Reading the text is as short as reading `dump_model()`, and spares the second that importing LightGBM takes.
        sections = model.text.partition("\nend of trees\n")[0].split("\nTree=")[1:]
        trees = [{name: line.split() for name, line in re.findall(r"(\w+)=(.*)", section)} for section in sections]
        used = sorted({int(feature) for tree in trees for feature in tree["split_feature"]})

        def read(tree: dict[str, list[str]], node: int) -> Node:
            if node < 0 or not tree["split_feature"]:  # a child ~n is leaf n
                return float(tree["leaf_value"][~node])
            last_left, flags = _last_left(float(tree["threshold"][node])), int(tree["decision_type"][node])
            # Where training saw no missing value, LightGBM reads one as 0, whatever MISSING_GOES_LEFT says.
            as_zero = missing_as_zero or not flags & MISSING_IS_NAN
            missing_left = bool(last_left >= 0 if as_zero else flags & MISSING_GOES_LEFT)
            children = (read(tree, int(tree[side][node])) for side in ("left_child", "right_child"))
            return Split(used.index(int(tree["split_feature"][node])), last_left, missing_left, *children)

        return cls([names[feature] for feature in used], [read(tree, 0) for tree in trees], missing_as_zero)

    def never_negative(self) -> Self:
        """Each tree raised until its lowest leaf is 0, so that not even rounding gives a sum below 0."""

        def raised(node: Node, by: float) -> Node:
            if isinstance(node, Split):
                return replace(node, left=raised(node.left, by), right=raised(node.right, by))
            return node + by

        lifts = [-min(node for node in nodes(tree) if not isinstance(node, Split)) for tree in self.trees]
        return replace(self, trees=list(map(raised, self.trees, lifts)), offset=self.offset + sum(lifts))


def _last_left(threshold: float) -> np.float32:
    """The greatest float32 that goes left of LightGBM's threshold, a double. LARGEST itself always goes right."""
    nearest = np.float32(min(max(threshold, float(-LARGEST)), float(below(LARGEST))))
    last = below(nearest) if float(nearest) > threshold else nearest
    if abs(last) <= _READ_AS_ZERO:
        return _READ_AS_ZERO if threshold >= 0 else below(-_READ_AS_ZERO)
    return last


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
