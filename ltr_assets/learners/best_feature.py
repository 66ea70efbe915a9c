"""The one feature that ranks best by itself."""

from typing import NamedTuple

import numpy as np

from ltr_assets.learners.interface import Rows
from ltr_assets.learners.quality import ndcg_at_10

MOST_BEST_FEATURE_ROWS = 50_000
_SHORTLIST = 12


class BestFeature(NamedTuple):
    """`sign` is -1 where the lowest value ranks first."""

    place: int
    sign: float

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """A missing value ranks last."""
        return np.nan_to_num(self.sign * matrix[:, self.place].astype(np.float64), nan=-np.inf)


def best_feature(rows: Rows) -> BestFeature:
    """The one with the best NDCG@10, among the few that correlate most with the gain within a query."""
    rows = rows.sample(MOST_BEST_FEATURE_ROWS, seed=0)

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (np.add.reduceat(values, rows.starts) / rows.groups).repeat(rows.groups)

    def correlation(column: np.ndarray) -> float:
        values = centred(np.nan_to_num(np.arcsinh(column, dtype=np.float64), nan=0))
        return float(np.sum(values * gains) / (np.sqrt(np.sum(values**2)) or 1))

    gains = centred(rows.gains)
    correlations = np.array([correlation(column) for column in rows.matrix.T])
    shortlist = np.argsort(-np.abs(correlations), kind="stable")[:_SHORTLIST].tolist()
    # Rows may come sorted by grade, so ties are broken at random.
    order = np.lexsort((np.random.default_rng(0).random(len(gains)), np.arange(len(rows.groups)).repeat(rows.groups)))
    shuffled = Rows(rows.matrix, rows.gains[order], rows.groups)
    options = [BestFeature(place, -1.0 if correlations[place] < 0 else 1.0) for place in shortlist]
    return max(options, key=lambda option: ndcg_at_10(shuffled, option.scores(rows.matrix)[order]))
