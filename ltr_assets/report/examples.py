"""The queries that gained and lost most, each with both top tens and the swaps that would raise its NDCG most."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ltr_assets.config.ranking import Gain
from ltr_assets.metrics import swap_deltas
from ltr_assets.report.ranking_pair import DEPTH, SIDES, RankingPair, number, shortened

Reasons = Callable[[str, str], list[dict[str, Any]]]

OPENED = 10
_SWAPS = 3
_MISSED = 5


def extremes(rankings: RankingPair) -> dict[str, list[str]]:
    change = rankings.change
    return {
        "worst": change.index[change < 0][::-1][:OPENED].tolist(),
        "best": change.index[change > 0][:OPENED].tolist(),
    }


def examples(rankings: RankingPair, query_ids: list[str], reasons: Reasons | None) -> list[dict[str, Any]]:
    judged, pool = (table[table["query_id"].isin(query_ids)] for table in (rankings.judgments, rankings.pool))
    texts = rankings.texts(pool["doc_id"]) | rankings.texts(judged["doc_id"][judged["relevance"] > 0])
    grades: dict[str, dict[str, float]] = {query_id: {} for query_id in query_ids}
    for query_id, doc_id, grade in judged.itertuples(index=False):
        grades[query_id][doc_id] = grade
    orders = {
        side: run[run["query_id"].isin(query_ids)].groupby("query_id")["doc_id"].apply(lambda ids: ids.tolist())
        for side, run in rankings.runs.items()
    }

    def example(query_id: str) -> dict[str, Any]:
        graded, order = grades[query_id], {side: orders[side].get(query_id, []) for side in SIDES}
        ranks = {side: {doc_id: rank for rank, doc_id in enumerate(order[side], 1)} for side in SIDES}

        def result(doc_id: str, *, explained: bool = False) -> dict[str, Any]:
            places = {f"{side}_rank": ranks[side].get(doc_id) for side in SIDES}
            why = reasons(query_id, doc_id) if reasons and explained else []
            return {"doc_id": doc_id, **texts[doc_id], "grade": graded.get(doc_id), **places, "reasons": why}

        shown = set(order["model"][:DEPTH])
        missed = [doc_id for doc_id, grade in graded.items() if grade > 0 and doc_id not in shown]
        missed.sort(key=lambda doc_id: (-graded[doc_id], ranks["model"].get(doc_id, np.inf)))
        below = [doc_id for doc_id in missed if doc_id in ranks["model"]][:_SWAPS]
        swaps = _best_swaps([*order["model"][:DEPTH], *below], graded, rankings.settings.labels.gain)
        return {
            "query_id": query_id,
            "query": shortened(rankings.queries.at[query_id, "query"], 300),
            **{side: number(rankings.ndcg.at[query_id, side]) for side in SIDES},
            "top": {side: [result(doc_id, explained=True) for doc_id in order[side][:DEPTH]] for side in SIDES},
            "missed": [result(doc_id) for doc_id in missed[:_MISSED]],
            "missed_count": len(missed),
            "swaps": [{"up": result(up), "down": result(down), "change": number(change)} for up, down, change in swaps],
        }

    return [example(query_id) for query_id in query_ids]


def _best_swaps(order: list[str], grades: dict[str, float], gain: Gain) -> list[tuple[str, str, float]]:
    """The swaps that add most NDCG, using no document twice. Past rank 10 the discount is 0, so `order` may skip."""
    others = [grade for doc_id, grade in grades.items() if doc_id not in order]
    deltas = np.triu(swap_deltas([grades.get(doc_id, 0) for doc_id in order], unretrieved=others, k=DEPTH, gain=gain))
    swaps: list[tuple[str, str, float]] = []
    while len(swaps) < _SWAPS and deltas.max(initial=0) > 0:
        high, low = np.unravel_index(deltas.argmax(), deltas.shape)
        swaps.append((order[low], order[high], deltas[high, low]))
        deltas[[high, low], :] = deltas[:, [high, low]] = 0
    return swaps
