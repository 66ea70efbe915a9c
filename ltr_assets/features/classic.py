"""The four signals of the classic recipe."""

import numpy as np

from ltr_assets.features.family import Features
from ltr_assets.retrieval.candidates import Candidates

CLASSIC_SIGNALS = ("bm25", "cosine", "recency", "authority")


def text_scores(candidates: Candidates, _: Features) -> Features:
    """BM25 and embedding cosine over title and text."""
    return {"bm25": candidates.matches().bm25, "cosine": candidates.cosine}


def recency(candidates: Candidates) -> Features:
    """The date on 0..1. One later than any in training counts as the newest."""
    place = candidates.collection.column_named("date")
    if place is None:
        return {}
    column = candidates.collection.columns[place]
    return {"recency": 1 + np.minimum(candidates.values[:, place] - column.high, 0) / (column.high - column.low or 1)}


def authority(candidates: Candidates) -> Features:
    place = candidates.collection.column_named("authority")
    if place is None:
        return {}
    column = candidates.collection.columns[place]
    return {"authority": (candidates.values[:, place] - column.low) / (column.high - column.low or 1)}


def classic(candidates: Candidates, features: Features) -> Features:
    return text_scores(candidates, features) | recency(candidates) | authority(candidates)
