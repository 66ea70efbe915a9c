"""A model against the baseline and the ladder, on one split."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.evaluation.ladder import RUNGS, own_only
from ltr_assets.index.vectors.search import background_cosine
from ltr_assets.metrics import JudgedRun, compare
from ltr_assets.retrieval.hybrid import OWN
from ltr_assets.schema import among
from ltr_assets.threads import map_on_threads

HEADLINE = "ndcg@10"
UNFAMILIAR_BELOW = 0.6
_MOST_FAMILIARITIES = 5000
_MOST_THREADS = 4
_CELLS_AT_ONCE = 20_000_000


def paired(baseline: Any, model: Any, settings: Settings) -> dict[str, Any]:
    return asdict(compare(baseline, model, confidence=settings.gate.confidence, seed=settings.seed))


def compare_rungs(
    scores: pd.DataFrame, judgments: pd.DataFrame, settings: Settings
) -> tuple[dict[str, Any], pd.DataFrame]:
    """A summary, and one row a judged query with a column `<rung>_<metric>`. `scores` has one column a rung."""
    judged = JudgedRun(scores, judgments, gain=settings.labels.gain)
    scores = scores.assign(perfect=judged.relevance)
    metrics = {rung: judged.metrics(scores[rung]) for rung in RUNGS if rung in scores}
    baseline, model = metrics["baseline"][HEADLINE], metrics["model"][HEADLINE]
    per_query = pd.concat([table.add_prefix(f"{rung}_") for rung, table in metrics.items()], axis=1)
    per_query["candidates"] = scores["query_id"].value_counts().reindex(judged.query_ids, fill_value=0)
    per_query["relevant"] = (judgments["relevance"] > 0).groupby(judgments["query_id"]).sum()
    per_query["candidate_recall"] = judged.metrics(scores["model"], ["recall"])["recall"]
    answerable = per_query["relevant"] > 0

    def rung_entry(rung: str) -> dict[str, Any]:
        return {
            "label": RUNGS[rung],
            "metrics": metrics[rung].mean().to_dict(),
            "against_baseline": paired(baseline, metrics[rung][HEADLINE], settings),
            "model_against": paired(metrics[rung][HEADLINE], model, settings),
        }

    summary = {
        "comparison": paired(baseline, model, settings),
        "ceiling": float(metrics["perfect"][HEADLINE].mean()),
        "candidate_recall": _mean(per_query["candidate_recall"][answerable]),
        "queries_with_nothing_relevant": int((~answerable).sum()),
        "queries_with_one_candidate": int((per_query["candidates"] == 1).sum()),
        "queries_without_candidates": int((per_query["candidates"] == 0).sum()),
        "ladder": dict(zip(metrics, map_on_threads(rung_entry, metrics, _MOST_THREADS), strict=True)),
        "wider_candidates": None,
    }
    if OWN in scores and not scores[OWN].all():
        own = scores[scores[OWN]]
        recall = JudgedRun(own, judgments).metrics(own["model"], ["recall"])["recall"]
        narrow = judged.ndcg(own_only(scores, scores["model"].to_numpy()))
        summary["wider_candidates"] = {
            "own_recall": _mean(recall[answerable]),
            "model_on_own_candidates": paired(baseline, narrow, settings),
            "ndcg_added": float(model.mean() - narrow.mean()),
        }
    return summary, per_query


def on_new_documents(
    scores: pd.DataFrame, judgments: pd.DataFrame, with_history: pd.Series, settings: Settings
) -> dict[str, Any]:
    """The comparison with the documents `with_history` taken out of both the rankings and the judgments."""
    new = judgments[~among(judgments["doc_id"], with_history) & (judgments["relevance"] > 0)]
    scores = scores[~among(scores["doc_id"], with_history)]
    judged = JudgedRun(scores, new, gain=settings.labels.gain)
    return paired(judged.ndcg(scores["baseline"]), judged.ndcg(scores["model"]), settings)


def familiarity(vectors: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Each query's likeness to the nearest trained one: 1 for the same, 0 for the cosine of two taken at random.

    Each costs a scan of the trained queries, so of very many only a sample has a value, and the others NaN.
    """
    background, nearest = background_cosine(trained), np.full(len(vectors), np.nan)
    chosen = np.random.default_rng(0).permutation(len(vectors))[:_MOST_FAMILIARITIES]
    step = max(1, _CELLS_AT_ONCE // len(trained))
    for start in range(0, len(chosen), step):
        rows = chosen[start : start + step]
        nearest[rows] = (vectors[rows] @ trained.T).max(axis=1)
    return (nearest - background) / (1 - background)


def _mean(values: pd.Series) -> float:
    return float(values.mean()) if len(values) else 0.0
