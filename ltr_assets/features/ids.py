"""Whether the query is a candidate's own id or product code."""

import numpy as np

from ltr_assets.catalogue.layout import IDS
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features
from ltr_assets.schema import ID_MATCH


def ids(event: RankingEvent, _: Features) -> Features:
    """1 for the document that the query names. Baseline and model both put it first, by rule."""
    if not len(event.candidates.terms(IDS).terms):  # as for nearly every query
        return {ID_MATCH: np.zeros(len(event.candidates))}
    return {ID_MATCH: event.candidates.matches(IDS).counts.any(axis=1).astype(float)}
