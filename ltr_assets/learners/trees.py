"""A model in LightGBM's text format."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ltr_assets.learners.nodes import read_trees

if TYPE_CHECKING:
    import lightgbm as lgb

MODEL_FILE = "lambdamart_model.txt"
_ROWS_WORTH_THREADS = 5000
_LOOKUPS_WORTH_A_GRAPH = 30_000_000  # rows times trees: about a second, which pays for importing onnx


class TreeModel:
    def __init__(self, text: str) -> None:
        self.text = text
        self._trees = text.count("\nTree=")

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
        if len(matrix) * self._trees > _LOOKUPS_WORTH_A_GRAPH and matrix.dtype == np.float32:
            from ltr_assets.learners.tree_graph import score_in_bulk

            return score_in_bulk(read_trees(self.text), matrix)
        return self._predict(matrix) if len(matrix) else np.empty(0)

    def first(self, trees: int) -> Self:
        return type(self)(self.booster.model_to_string(num_iteration=trees))

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return self._predict(matrix, contributions=True) if len(matrix) else np.empty((0, matrix.shape[1] + 1))

    def _predict(self, matrix: np.ndarray, *, contributions: bool = False) -> np.ndarray:
        # For one query's rows, waking OpenMP's threads costs more than they save.
        threads = 0 if contributions or len(matrix) > _ROWS_WORTH_THREADS else 1
        return np.asarray(self.booster.predict(matrix, num_threads=threads, pred_contrib=contributions))
