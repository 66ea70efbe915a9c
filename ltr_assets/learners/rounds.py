"""Early stopping for learners that do not train through LightGBM."""

from dataclasses import dataclass, field

import numpy as np

from ltr_assets.learners.interface import Rows
from ltr_assets.learners.quality import ndcg_at_10


@dataclass
class BestRound:
    """`kept` is the round with the best validation NDCG@10, from `least` on; with no validation, the latest."""

    validation: Rows
    least: int
    patience: int
    done: int = 0
    kept: int = 0
    values: list[float] = field(default_factory=list)

    def record(self, validation_scores: np.ndarray) -> None:
        self.done += 1
        if len(self.validation.groups):
            self.values.append(ndcg_at_10(self.validation, validation_scores))
        if self.done <= self.least or not self.values or self.values[-1] > self.values[self.kept - 1]:
            self.kept = self.done

    @property
    def stalled(self) -> bool:
        return self.done - self.kept >= self.patience

    @property
    def curve(self) -> dict[str, list[float]]:
        return {"validation_ndcg_at_10": self.values}
