"""How much of the rankings nobody has judged, and which pairs to judge next."""

from typing import Any

import pandas as pd

from ltr_assets.metrics.ranking import discounts
from ltr_assets.report.ranking_pair import DEPTH, SIDES, RankingPair, number, shortened
from ltr_assets.schema import PAIR

REVIEW_FILE = "judgments_to_review.csv"
MOST_PAIRS = 200
_COLUMNS = ["query_id", "query", "doc_id", "title", "text", "grade_scale", "relevance"]
_LONGEST_TEXT = 2000


def judging(rankings: RankingPair) -> dict[str, Any]:
    pairs = _worth_judging(rankings.pool[rankings.pool["relevance"].isna()])
    texts, queries = rankings.texts(pairs["doc_id"], _LONGEST_TEXT), rankings.queries["query"]
    scale = f"0 (not relevant) to {rankings.judgments['relevance'].max():g} (best)"
    return {
        "unjudged": {side: number(top["relevance"].isna().astype(float).mean()) for side, top in rankings.tops.items()},
        "only_relevant_is_judged": bool((rankings.judgments["relevance"] > 0).all()),
        "drawn_from": {side: int((pairs["favoured_by"] == side).sum()) for side in (*SIDES, "both")},
        # In the order of the ids, which tells a judge nothing about the ranker.
        "pairs": [
            {
                "query_id": q,
                "query": shortened(queries[q], _LONGEST_TEXT),
                "doc_id": d,
                **texts[d],
                "grade_scale": scale,
            }
            for q, d in pairs[PAIR].sort_values(PAIR).itertuples(index=False)
        ],
    }


def review_csv(pairs: list[dict[str, str]]) -> bytes:
    """For spreadsheets: UTF-8 with a byte order mark, and an apostrophe before a cell that looks like a formula."""
    table = pd.DataFrame(pairs, columns=_COLUMNS, dtype="str").replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return table.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def _worth_judging(unjudged: pd.DataFrame) -> pd.DataFrame:
    """The pairs whose ranks differ most between the rankers, as their grades matter most. Each side gets half."""
    baseline, model = (discounts(unjudged[side].fillna(DEPTH + 1).to_numpy(float), DEPTH) for side in SIDES)
    pairs = unjudged.assign(stake=abs(model - baseline), agreed=model == baseline, favoured_by="both")
    pairs.loc[baseline > model, "favoured_by"] = "baseline"
    pairs.loc[model > baseline, "favoured_by"] = "model"
    pairs = pairs.sort_values(["stake", "model"], ascending=[False, True])
    return pairs.assign(turn=pairs.groupby("favoured_by").cumcount()).sort_values(["agreed", "turn"]).head(MOST_PAIRS)
