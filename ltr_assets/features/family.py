"""What a family of features is, and what the families share."""

from collections.abc import Callable

import numpy as np

from ltr_assets.index.arrays import best
from ltr_assets.retrieval.candidates import Candidates

Features = dict[str, np.ndarray]
Family = Callable[[Candidates, Features], Features]
"""Takes one query's candidates and the features so far; gives its own, one value a candidate, NaN if missing."""

FEEDBACK_DEPTH = 10


def standardised(values: np.ndarray) -> np.ndarray:
    """Standard scores along the last axis; 0 where all values are equal."""
    centred = values - values.mean(axis=-1, keepdims=True)
    spread = np.sqrt(np.square(centred).mean(axis=-1, keepdims=True))
    return centred / np.maximum(spread, 1e-6)


def even_hybrid(candidates: Candidates) -> np.ndarray:
    """BM25 and cosine in equal parts. The tuned weight is not used: validation labels chose it."""
    return standardised(np.stack([candidates.matches().bm25, candidates.cosine])).mean(axis=0)


def top_shares(scores: np.ndarray, depth: int = FEEDBACK_DEPTH) -> np.ndarray:
    """Weights that sum to 1 over the top candidates, falling with the (standardised) score."""
    top = best(scores, depth)
    shares = np.zeros(len(scores))
    shares[top] = np.exp(scores[top] - scores[top[0]])
    return shares / shares.sum()
