"""Columns that predict the label too well to be believed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_SAMPLED_QUERIES = 200
_LEAST_QUERIES = 8
_SUSPICIOUS_AUC = 0.95


def suspicious_columns(train: pd.DataFrame, names: Sequence[str]) -> dict[str, float]:
    """Those of `names` that alone put a query's better documents above its worst (or below) nearly every time."""
    sampled = train[train["query_id"].isin(train["query_id"].drop_duplicates().head(_SAMPLED_QUERIES))]
    query = pd.factorize(sampled["query_id"])[0]
    better = sampled["relevance"] > sampled["relevance"].groupby(query).transform("min")
    high, low = better.groupby(query).sum(), (~better).groupby(query).sum()
    if not names or (high > 0).sum() < _LEAST_QUERIES:
        return {}
    # Being missing can give the label away too, so it ranks as a value of its own.
    ranks = sampled[list(names)].fillna(-np.inf).groupby(query).rank()
    wins = ranks.mul(better, axis=0).groupby(query).sum().sub(high * (high + 1) / 2, axis=0)
    auc = wins.div(high * low, axis=0)[high > 0].mean()
    strength = np.maximum(auc, 1 - auc)
    return {name: float(value) for name, value in strength.items() if value >= _SUSPICIOUS_AUC}
