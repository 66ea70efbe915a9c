"""A network with one hidden layer, scored with numpy and saved as JSON."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from ltr_assets.files import read_json, write_json

NETWORK_FILE = "network.json"


def scaled(matrix: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Centre and scale the features, and compress outliers with arcsinh. A missing value becomes 0."""
    return np.nan_to_num(np.arcsinh((np.ascontiguousarray(matrix, np.float64) - centre) / spread))


@dataclass(frozen=True)
class Network:
    """On scaled features `x`, the score is `x @ direct + tanh(x @ inner + bias) @ outer`."""

    centre: np.ndarray
    spread: np.ndarray
    direct: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**{name: np.array(values) for name, values in read_json(folder / NETWORK_FILE).items()})

    def save(self, folder: Path) -> None:
        write_json(folder / NETWORK_FILE, {field.name: getattr(self, field.name).tolist() for field in fields(self)})

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        # BLAS rounds a row differently by its place in the batch, which would break ties between equal rows.
        inputs = scaled(matrix, self.centre, self.spread)
        hidden = np.tanh(np.einsum("rf,fh->rh", inputs, self.inner) + self.bias)
        return (inputs * self.direct).sum(axis=1) + (hidden * self.outer).sum(axis=1)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Integrated gradients from the centre, which one hidden layer gives in closed form."""
        inputs = scaled(matrix, self.centre, self.spread)
        moved, at_rest = inputs @ self.inner, np.tanh(self.bias)
        slopes = np.tile(1 - at_rest**2, (len(inputs), 1))
        np.divide(np.tanh(moved + self.bias) - at_rest, moved, out=slopes, where=np.abs(moved) > 1e-8)
        parts = inputs * (self.direct + (slopes * self.outer) @ self.inner.T)
        return np.column_stack([parts, np.full(len(inputs), at_rest @ self.outer)])
