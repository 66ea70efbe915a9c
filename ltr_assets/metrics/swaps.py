"""What exchanging two results does to NDCG. LambdaRank weighs each pair of documents by the size of this change."""

from collections.abc import Sequence

import numpy as np

from ltr_assets.config.ranking import Gain
from ltr_assets.errors import InputError
from ltr_assets.metrics.ranking import discounts, gains, one_query


def swap_deltas(
    labels: Sequence[float], *, unretrieved: Sequence[float] = (), k: int = 10, gain: Gain = "exponential"
) -> np.ndarray:
    """For one query's grades in ranked order, a matrix whose `[i, j]` is what swapping those two adds to NDCG@k.

    Positions count from 0. `unretrieved` holds the grades of judged documents outside the ranking.

    >>> swap_deltas([1, 3]).round(4).tolist()
    [[0.0, 0.2902], [0.2902, 0.0]]
    """
    judged = gains([*labels, *unretrieved], gain)
    if k < 1 or not np.isfinite(judged).all():
        raise InputError("swap_deltas needs a k of at least 1 and finite grades. Give an unjudged result the grade 0.")
    ideal = one_query(np.sort(judged)[::-1]).dcg(k)[0]
    worth, weights = judged[: len(labels)], discounts(np.arange(1, len(labels) + 1), k)
    # Adding 0 turns -0.0 into 0.0.
    return np.subtract.outer(worth, worth) * np.subtract.outer(weights, weights) / -(ideal or 1) + 0.0
