"""A model with given weights, which is what a bundle holds when nothing was learned."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ltr_assets.files import read_json, write_json

WEIGHTS_FILE = "weights.json"


@dataclass(frozen=True)
class WeightedSum:
    weights: list[float]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_json(folder / WEIGHTS_FILE))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.contributions(matrix).sum(axis=1)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return np.column_stack([matrix * np.array(self.weights), np.zeros(len(matrix))])

    def save(self, folder: Path) -> None:
        write_json(folder / WEIGHTS_FILE, self.weights)
