"""Scores set against those of the query's other candidates."""

import numpy as np

from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features, standardised

_SCORES = (
    "bm25", "cosine", "character_grams", "tfidf_main", "feedback_cosine", "feedback_terms",
    "memory_votes", "memory_cosine", "memory_regression", "memory_companions",
)  # fmt: skip


def relative(event: RankingEvent, features: Features) -> Features:
    """The main scores standardised within the query, and their gaps to the best."""
    names = [name for name in features if name in _SCORES or name.startswith("bm25_")]
    scores = np.array([features[name] for name in names])
    reference = event.candidates.reference
    standard = dict(zip([f"z_{name}" for name in names], standardised(scores, reference), strict=True))
    return standard | {f"gap_{name}": features[name] - features[name][reference].max() for name in ("bm25", "cosine")}
