"""Columns that predict the label too well to be believed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ltr_assets.sources.raters import RATER_NAME

_SAMPLED_QUERIES = 200
_LEAST_QUERIES = 8
_SUSPICIOUS_AUC = 0.95
_MOST_GRADES = 11
# Correlations with the label: of one rater, and of their mean. Three who grade at random reach 0.5 and 0.85.
_RATER_AGREEMENT, _PANEL_AGREEMENT = 0.2, 0.75


def first_queries(train: pd.DataFrame) -> pd.DataFrame:
    """The rows that `suspicious_columns` looks at."""
    return train[train["query_id"].isin(train["query_id"].drop_duplicates().head(_SAMPLED_QUERIES))]


def suspicious_columns(train: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    """Those of `names` that seem to be made from the judgments, each with the reason."""
    sampled = first_queries(train)
    strong = _too_strong(sampled, names).items()
    reasons = {name: f"alone tells better documents from worse {auc:.0%} of the time" for name, auc in strong}
    return dict.fromkeys(_raters(sampled, names), "looks like one rater's own grades") | reasons


def _raters(rows: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Columns on the label's scale that agree with it, and are named for a rater or together make up the label."""
    label, values = rows["relevance"], rows[list(names)]
    is_near = (values.mean() - label.mean()).abs() < label.std() / 2
    grades = values.loc[:, is_near]
    grades = grades.loc[:, grades.nunique().between(2, _MOST_GRADES)]
    with np.errstate(all="ignore"):  # a rater may have seen documents of one grade only
        agreeing = [name for name in grades if grades[name].corr(label) >= _RATER_AGREEMENT]
        if len(agreeing) > 1 and grades[agreeing].mean(axis=1).corr(label) >= _PANEL_AGREEMENT:
            return agreeing
    return [name for name in agreeing if RATER_NAME.search(name)]


def _too_strong(sampled: pd.DataFrame, names: Sequence[str]) -> dict[str, float]:
    """Those that alone put a query's better documents above its worst (or below) nearly every time."""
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
