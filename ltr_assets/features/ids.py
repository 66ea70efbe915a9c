"""Whether the query is a candidate's own id or product code."""

from ltr_assets.catalogue.layout import IDS
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features
from ltr_assets.schema import ID_MATCH


def ids(event: RankingEvent, _: Features) -> Features:
    """1 for the document that the query names. Baseline and model both put it first, by rule."""
    return {ID_MATCH: event.candidates.matches(IDS).counts.any(axis=1).astype(float)}
