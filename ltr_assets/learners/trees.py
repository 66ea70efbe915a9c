"""A model in LightGBM's text format."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from ltr_assets.threads import lightgbm_threads

if TYPE_CHECKING:
    import lightgbm as lgb

MODEL_FILE = "lambdamart_model.txt"
_ROWS_A_THREAD = 2500  # for fewer, waking a thread costs more than it saves
MISSING_IS_NAN = 8
MISSING_GOES_LEFT = 2


def decision_type(*, missing_left: bool) -> int:
    """LightGBM's flags for a numeric split that sends NaN to the given side."""
    return MISSING_IS_NAN + MISSING_GOES_LEFT * missing_left


def tree_text(fields: Mapping[str, ArrayLike]) -> str:
    """One tree of a model file: a line `name=values` for each field."""
    return "".join(f"{name}={' '.join(map(str, np.ravel(values)))}\n" for name, values in fields.items()) + "\n\n"


def _parts(text: str) -> tuple[str, list[str], str]:
    """A model file's header without the trees' sizes, its trees, and its footer."""
    body, _, footer = text.partition("end of trees\n")
    header, *trees = re.split(r"^Tree=\d+\n", body, flags=re.MULTILINE)
    return re.sub(r"^tree_sizes=.*\n", "", header, flags=re.MULTILINE).rstrip("\n"), trees, footer


class TreeModel:
    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def of(cls, trees: Sequence[str], names: list[str], boosted: str | None = None) -> Self:
        """A model of `trees`, each written by `tree_text`, followed by the trees of the model text `boosted`."""
        text = boosted or (
            "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
            f"max_feature_idx={len(names) - 1}\nobjective=lambdarank\nfeature_names={' '.join(names)}\n"
            f"feature_infos={' '.join(['none'] * len(names))}\n\nend of trees\n"
        )
        header, boosted_trees, footer = _parts(text)
        return cls._assembled(header, [*trees, *boosted_trees], footer)

    def followed_by(self, other: "TreeModel") -> Self:
        """These trees and then those of `other`, which reads the same features."""
        header, trees, footer = _parts(self.text)
        return self._assembled(header, [*trees, *_parts(other.text)[1]], footer)

    @classmethod
    def _assembled(cls, header: str, trees: Sequence[str], footer: str) -> Self:
        numbered = [f"Tree={number}\n{tree}" for number, tree in enumerate(trees)]
        sizes = " ".join(str(len(tree.encode())) for tree in numbered)
        return cls(f"{header}\ntree_sizes={sizes}\n\n{''.join(numbered)}end of trees\n{footer}")

    @cached_property
    def booster(self) -> "lgb.Booster":
        import lightgbm as lgb  # it takes a second, which an export or Dagster's loading need not wait for

        return lgb.Booster(model_str=self.text)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / MODEL_FILE).read_bytes().decode())

    def save(self, folder: Path) -> None:
        (folder / MODEL_FILE).write_bytes(self.text.encode())

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self._predict(matrix) if len(matrix) else np.empty(0)

    def first(self, trees: int) -> Self:
        return type(self)(self.booster.model_to_string(num_iteration=trees))

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return self._predict(matrix, contributions=True) if len(matrix) else np.empty((0, matrix.shape[1] + 1))

    def _predict(self, matrix: np.ndarray, *, contributions: bool = False) -> np.ndarray:
        booster = self.booster
        with lightgbm_threads(None if contributions else 1 + len(matrix) // _ROWS_A_THREAD):
            return np.asarray(booster.predict(matrix, pred_contrib=contributions))
