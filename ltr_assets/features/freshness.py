"""How new a document is."""

import numpy as np

from ltr_assets.event import RankingEvent
from ltr_assets.features.classic import recency
from ltr_assets.features.family import Features


def freshness(event: RankingEvent, _: Features) -> Features:
    """Recency, days behind the newest candidate, and age on the request's date."""
    if not (found := event.candidates.column("date")):
        return {}
    dates = found[1]
    return recency(event.candidates) | {
        "days_behind_newest": np.log1p(np.maximum(np.fmax.reduce(dates[event.candidates.reference]) - dates, 0)),
        "age": np.log1p(np.maximum(event.request.day - dates, 0)),
    }
