"""What a family of features is, and what the families share."""

from collections.abc import Callable

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.layout import MAIN
from ltr_assets.event import RankingEvent
from ltr_assets.index.arrays import best

Features = dict[str, np.ndarray]
Family = Callable[[RankingEvent, Features], Features]
"""Takes one ranking event and the features so far. Returns its own: one value a candidate, NaN if missing.

A feature that compares a candidate with others may use only those of `candidates.reference`.
"""


def standardised(values: np.ndarray, reference: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Standard scores along the last axis, by the mean and spread of the `reference`; 0 where all values are equal."""
    count = max(values[..., reference].shape[-1], 1)
    centred = values - values[..., reference].sum(axis=-1, keepdims=True) / count
    known = centred[..., reference]
    return centred / np.maximum(np.sqrt(np.vecdot(known, known) / count), 1e-6)[..., None]


def standardised_with_gaps(values: np.ndarray, reference: np.ndarray | slice = slice(None)) -> np.ndarray:
    """As `standardised`, for a matrix. A missing value stays missing, and counts for nothing."""
    is_present = ~np.isnan(values[:, reference])
    counts = np.maximum(is_present.sum(axis=1, keepdims=True), 1)

    def mean(of: np.ndarray) -> np.ndarray:
        return np.where(is_present, of[:, reference], 0).sum(axis=1, keepdims=True) / counts

    centred = values - mean(values)
    return centred / np.maximum(np.sqrt(mean(centred**2)), 1e-6)


def even_hybrid(candidates: Candidates, features: Features) -> np.ndarray:
    """BM25 and cosine in equal parts. The tuned weight is not used: validation labels chose it."""
    if "hybrid" in features:
        return features["hybrid"]
    return (
        standardised(np.array([candidates.matches(MAIN).bm25, candidates.cosine]), candidates.reference).sum(axis=0) / 2
    )


def top_shares(scores: np.ndarray, depth: int = 10, *, sharpness: float = 1) -> np.ndarray:
    """Weights that sum to 1 over the top candidates, falling with the standardised score."""
    top = best(scores, depth)
    weights = np.exp(sharpness * (scores[top] - scores[top[0]]))
    shares = np.zeros(len(scores))
    shares[top] = weights / weights.sum()
    return shares


def centre_of(candidates: Candidates, shares: np.ndarray) -> np.ndarray:
    """The weighted sum of the candidates' vectors."""
    used = shares.nonzero()[0]
    return np.einsum("i,ij->j", shares[used].astype(np.float32), candidates.vectors.take(used, axis=0))
