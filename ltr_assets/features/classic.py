"""The four signals of the classic recipe."""

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.layout import MAIN
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features

CLASSIC_SIGNALS = ("bm25", "cosine", "recency", "authority")


def text_scores(event: RankingEvent, _: Features) -> Features:
    """BM25 and embedding cosine over title and text."""
    return {"bm25": event.candidates.matches(MAIN).bm25, "cosine": event.candidates.cosine}


def recency(candidates: Candidates) -> Features:
    """The date on 0..1. One later than any in training counts as the newest."""
    if not (found := candidates.column("date")):
        return {}
    column, dates = found
    return {"recency": 1 + np.minimum(dates - column.high, 0) / (column.high - column.low or 1)}


def authority(candidates: Candidates) -> Features:
    if not (found := candidates.column("authority")):
        return {}
    column, values = found
    return {"authority": (values - column.low) / (column.high - column.low or 1)}


def classic(event: RankingEvent, features: Features) -> Features:
    return text_scores(event, features) | recency(event.candidates) | authority(event.candidates)
