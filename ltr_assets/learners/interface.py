"""What a learner takes and gives."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from ltr_assets.config.model import ModelSettings
from ltr_assets.config.ranking import Gain
from ltr_assets.errors import InputError, suggest
from ltr_assets.metrics import gains

MOST_LINEAR_ROWS = 300_000  # a few dozen weights are settled long before this


@dataclass(frozen=True)
class Rows:
    """Feature rows grouped by query, with each row's gain. `groups` is the number of rows of each query."""

    matrix: np.ndarray
    gains: np.ndarray
    groups: np.ndarray

    @classmethod
    def from_table(cls, table: pd.DataFrame, names: list[str], groups: np.ndarray, gain: Gain) -> Self:
        return cls(table[names].to_numpy(np.float32), gains(table["relevance"], gain), groups)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.groups.cumsum() - self.groups

    def of_queries(self, kept: np.ndarray) -> "Rows":
        return self.of_rows(kept.repeat(self.groups))

    def of_rows(self, kept: np.ndarray) -> "Rows":
        """A query with no row left is gone."""
        if kept.all():
            return self
        groups = np.add.reduceat(kept, self.starts, dtype=self.groups.dtype)
        # Taken along the transpose, a column-major matrix stays one, which is several times quicker.
        return Rows(self.matrix.T.compress(kept, axis=-1).T, self.gains[kept], groups[groups > 0])

    def sample(self, most_rows: float, seed: int) -> "Rows":
        """Whole queries taken at random, to about `most_rows` rows."""
        share = most_rows / max(len(self.gains), 1)
        return self.of_queries(np.random.default_rng(seed).permutation(len(self.groups)) < share * len(self.groups))

    def informative(self) -> "Rows":
        """The queries whose candidates differ in grade; no order of the others is better than another."""
        if not len(self.groups):
            return self
        return self.of_queries(
            np.maximum.reduceat(self.gains, self.starts) > np.minimum.reduceat(self.gains, self.starts)
        )


@dataclass(frozen=True)
class TrainingData:
    """The training and validation rows, never the test rows. `validation` may be empty."""

    names: list[str]
    train: Rows
    validation: Rows

    @classmethod
    def of(cls, names: list[str], train: Rows, validation: Rows) -> Self:
        data = cls(names, train.informative(), validation.informative())
        if not len(data.train.groups):
            raise InputError(
                "No training query has candidates of different grades, so there is nothing to learn. "
                "Check that the judgments name documents among the candidates, and add relevant and irrelevant ones."
            )
        return data

    def directions(self, settings: ModelSettings) -> np.ndarray:
        """For each feature: 1 if it may only raise the score, -1 if only lower it, else 0."""
        directions = np.zeros(len(self.names), int)
        for setting, direction in (("increasing", 1), ("decreasing", -1)):
            for name in getattr(settings, setting):
                if name not in self.names:
                    raise InputError(f"model.{setting} names {name!r}, no feature. {suggest(name, self.names)}")
                if directions[self.names.index(name)] == -direction:
                    raise InputError(f"{name!r} is in model.increasing and in model.decreasing. Remove it from one.")
                directions[self.names.index(name)] = direction
        return directions


class Model(Protocol):
    """Columns are in the order of training. A row's score never depends on the other rows."""

    def predict(self, matrix: np.ndarray) -> np.ndarray: ...

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """One column a feature and a last one for the constant; each row sums to its score."""
        ...

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Trained:
    """`curve` maps a metric's name to its value after each round. The first `linear_trees` are the linear model."""

    model: Model
    parameters: dict[str, Any]
    curve: dict[str, list[float]] = field(default_factory=dict)
    rounds: int = 0
    linear_trees: int = 0
