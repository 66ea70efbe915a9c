"""The trees of a LightGBM model's text, with its rules for thresholds and missing values spelled out."""

from dataclasses import dataclass

import numpy as np

LARGEST = np.finfo(np.float32).max
_MISSING_IS_NAN = 8
_MISSING_GOES_LEFT = 2
_READ_AS_ZERO = np.float32(1e-35)  # LightGBM takes any value no further from 0 than this for 0


@dataclass(frozen=True)
class Tree:
    """One entry a split, the root first. `last_left` is the greatest float32 that goes left; a child `~n` is leaf n."""

    feature: np.ndarray
    last_left: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    leaves: np.ndarray


def decision_type(*, missing_left: bool) -> int:
    """How the text says of a split that it has learned where a missing value goes."""
    return _MISSING_IS_NAN + _MISSING_GOES_LEFT * missing_left


def read_trees(text: str) -> list[Tree]:
    sections = text.partition("\nend of trees\n")[0].split("\nTree=")[1:]
    return [_tree(dict(line.split("=") for line in section.splitlines()[1:] if line)) for section in sections]


def _tree(fields: dict[str, str]) -> Tree:
    def numbers(name: str, kind: type = int) -> np.ndarray:
        return np.array(fields[name].split(), kind)

    last_left, decision = _last_left(numbers("threshold", float)), numbers("decision_type")
    # Where training saw no missing value, LightGBM reads one as 0, whatever the flag says.
    missing_left = np.where(decision & _MISSING_IS_NAN, decision & _MISSING_GOES_LEFT > 0, last_left >= 0)
    children = numbers("left_child"), numbers("right_child")
    return Tree(numbers("split_feature"), last_left, missing_left, *children, numbers("leaf_value", float))


def _last_left(thresholds: np.ndarray) -> np.ndarray:
    """Features are float32 and LightGBM's thresholds are doubles: infinite where it only sets missing values apart."""
    nearest = np.where(np.isinf(thresholds), thresholds, thresholds.clip(-LARGEST, LARGEST)).astype(np.float32)
    last = np.where(nearest > thresholds, np.nextafter(nearest, -LARGEST), nearest)
    round_zero = np.where(thresholds >= 0, _READ_AS_ZERO, np.nextafter(-_READ_AS_ZERO, -LARGEST))
    return np.where(abs(last) <= _READ_AS_ZERO, round_zero, last)
