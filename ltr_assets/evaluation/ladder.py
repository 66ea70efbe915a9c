"""Simple rankers that show where the gain comes from. Each rung is one score column over the same rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ltr_assets.features.clicks import QUERY_CLICKS
from ltr_assets.retrieval.hybrid import OWN, UNRANKED, Baseline, columns_like, group_sizes
from ltr_assets.schema import ENGINE_SCORE

RUNGS = {
    "freshness": "Freshness only",
    "bm25": "BM25",
    "cosine": "Cosine",
    "fusion": "Reciprocal rank fusion",
    "baseline": "Baseline",
    "engine": "Your engine's order",
    "past_clicks": "Past clicks for the query",
    "feature": "Best single feature",
    "linear": "Linear model on all features",
    "classic": "Classic recipe",
    "model": "Model",
    "perfect": "Perfect order",
}
_FUSION_OFFSET = 60


def untrained_rungs(signals: pd.DataFrame, names: Sequence[str], baseline: Baseline) -> dict[str, np.ndarray]:
    """Scores of the rungs that need no training, for those of the columns `names` that exist."""
    groups = group_sizes(signals)
    rungs = {"baseline": baseline.scores(signals, groups)}
    for rung, signal in (("freshness", "recency"), ("bm25", "bm25"), ("cosine", "cosine")):
        for name in (columns_like(signal, list(baseline.weights)) or columns_like(signal, names))[:1]:
            weight = -1.0 if name in baseline.reversed_columns else 1.0
            rungs[rung] = Baseline(rung, {name: weight}, wide=False).scores(signals, groups)
    if "bm25" in rungs and "cosine" in rungs:
        both = pd.DataFrame({name: rungs[name] for name in ("bm25", "cosine")})
        ranks = both.groupby(np.arange(len(groups)).repeat(groups)).rank(ascending=False)
        rungs["fusion"] = own_only(signals, (1 / (_FUSION_OFFSET + ranks)).sum(axis=1).to_numpy())
    if ENGINE_SCORE in signals:
        rungs["engine"] = signals[ENGINE_SCORE].to_numpy(np.float64, na_value=np.nan)
    if QUERY_CLICKS in signals:
        clicks = np.expm1(signals[QUERY_CLICKS].to_numpy(np.float64)).round()
        rungs["past_clicks"] = clicks + (rungs["baseline"] - UNRANKED) / 4  # the baseline breaks ties
    return rungs


def own_only(signals: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
    """The scores, with every candidate outside the baseline's own set ranked last."""
    return np.where(signals[OWN], scores, np.nan) if OWN in signals else scores
