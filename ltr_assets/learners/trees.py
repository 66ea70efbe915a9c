"""A model in LightGBM's text format."""

from pathlib import Path
from typing import Self

import lightgbm as lgb
import numpy as np

MODEL_FILE = "lambdamart_model.txt"
_ROWS_WORTH_THREADS = 5000


class TreeModel:
    def __init__(self, text: str) -> None:
        self.text = text
        self.booster = lgb.Booster(model_str=text)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / MODEL_FILE).read_bytes().decode())

    def save(self, folder: Path) -> None:
        (folder / MODEL_FILE).write_bytes(self.text.encode())

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self._predict(matrix) if len(matrix) else np.empty(0)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return self._predict(matrix, contributions=True) if len(matrix) else np.empty((0, matrix.shape[1] + 1))

    def _predict(self, matrix: np.ndarray, *, contributions: bool = False) -> np.ndarray:
        # For one query's rows, waking OpenMP's threads costs more than they save.
        threads = 0 if contributions or len(matrix) > _ROWS_WORTH_THREADS else 1
        return np.asarray(self.booster.predict(matrix, num_threads=threads, pred_contrib=contributions))
