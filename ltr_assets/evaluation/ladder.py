"""Simple rankers that show where the gain comes from. Each rung is one score column over the same rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ltr_assets.retrieval.hybrid import OWN, Baseline, columns_like, group_sizes
from ltr_assets.schema import ENGINE_SCORE

RUNGS = {
    "freshness": "Freshness only",
    "bm25": "BM25",
    "cosine": "Cosine",
    "fusion": "Reciprocal rank fusion",
    "baseline": "Baseline",
    "engine": "Your engine's order",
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
            is_reversed = len(baseline.weights) > 1 and any(p["weights"].get(name, 0) < 0 for p in baseline.curve)
            rungs[rung] = Baseline(rung, {name: -1.0 if is_reversed else 1.0}, wide=False).scores(signals, groups)
    if "bm25" in rungs and "cosine" in rungs:
        both = pd.DataFrame({name: rungs[name] for name in ("bm25", "cosine")})
        ranks = both.groupby(np.arange(len(groups)).repeat(groups)).rank(ascending=False)
        rungs["fusion"] = own_only(signals, (1 / (_FUSION_OFFSET + ranks)).sum(axis=1).to_numpy())
    if ENGINE_SCORE in signals:
        rungs["engine"] = signals[ENGINE_SCORE].to_numpy(np.float64, na_value=np.nan)
    return rungs


def own_only(signals: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
    """The scores, with every candidate outside the baseline's own set ranked last."""
    return np.where(signals[OWN], scores, np.nan) if OWN in signals else scores
