"""Ranking metrics by trec_eval's rules, and paired significance, as pure functions."""

from ltr_assets.metrics.ranking import METRICS, JudgedRun, gains, ndcg, per_query_metrics, ranked, ranked_ndcg
from ltr_assets.metrics.significance import Comparison, compare
from ltr_assets.metrics.swaps import swap_deltas

__all__ = [
    "METRICS",
    "Comparison",
    "JudgedRun",
    "compare",
    "gains",
    "ndcg",
    "per_query_metrics",
    "ranked",
    "ranked_ndcg",
    "swap_deltas",
]
