"""The two terms of the hybrid, for a bundle that ranks by it alone."""

import numpy as np

from ltr_assets.event import RankingEvent
from ltr_assets.features.classic import text_scores
from ltr_assets.features.family import Features


def scaled_scores(event: RankingEvent, features: Features) -> Features:
    """BM25 and cosine, as they are and scaled to 0..1 within the query."""
    scores = text_scores(event, features)
    return scores | {f"scaled_{name}": (one - one.min()) / (np.ptp(one) or 1) for name, one in scores.items()}
