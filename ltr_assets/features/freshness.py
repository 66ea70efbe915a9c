"""How new a document is."""

import numpy as np

from ltr_assets.features.classic import recency
from ltr_assets.features.family import Features
from ltr_assets.retrieval.candidates import Candidates


def freshness(candidates: Candidates, _: Features) -> Features:
    """Recency; days behind the newest candidate; and age at the query's date where that differs from recency."""
    features = recency(candidates)
    if not features:
        return {}
    place = candidates.collection.column_named("date")
    dates = candidates.values[:, place]
    features["days_behind_newest"] = np.log1p(np.fmax.reduce(dates) - dates)
    if candidates.search.retriever.timeline.uses_query_date:
        features["age"] = np.log1p(np.maximum(candidates.search.query.day - dates, 0))
    return features
