"""How much of the rankings nobody has judged, and which pairs to judge next."""

from typing import Any

import pandas as pd

from ltr_assets.metrics.ranking import discounts
from ltr_assets.report.pairing import DEPTH, SIDES, Pairing, number, shortened
from ltr_assets.schema import PAIR

REVIEW_FILE = "judgments_to_review.csv"
MOST_PAIRS = 200
_COLUMNS = ["query_id", "query", "doc_id", "title", "relevance"]


def judging(pairing: Pairing) -> dict[str, Any]:
    pairs = _worth_judging(pairing.pool[pairing.pool["relevance"].isna()])
    texts, queries = pairing.texts(pairs["doc_id"]), pairing.queries["query"]
    return {
        "unjudged": {side: number(top["relevance"].isna().astype(float).mean()) for side, top in pairing.tops.items()},
        "only_relevant_is_judged": bool((pairing.judgments["relevance"] > 0).all()),
        "drawn_from": {side: int((pairs["favoured_by"] == side).sum()) for side in (*SIDES, "both")},
        # In the order of the ids, which tells a judge nothing about the ranker.
        "pairs": [
            {"query_id": q, "query": shortened(queries[q], 500), "doc_id": d, "title": texts[d]["title"]}
            for q, d in pairs[PAIR].sort_values(PAIR).itertuples(index=False)
        ],
    }


def review_csv(pairs: list[dict[str, str]]) -> bytes:
    """For a spreadsheet: marked as UTF-8, and with an apostrophe before whatever it would take for a formula."""
    table = pd.DataFrame(pairs, columns=_COLUMNS, dtype="str").replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return table.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def _worth_judging(unjudged: pd.DataFrame) -> pd.DataFrame:
    """The rankers take turns to name the pair that they place furthest above the other: its grade settles most."""
    baseline, model = (discounts(unjudged[side].fillna(DEPTH + 1).to_numpy(float), DEPTH) for side in SIDES)
    pairs = unjudged.assign(stake=abs(model - baseline), agreed=model == baseline, favoured_by="both")
    pairs.loc[baseline > model, "favoured_by"] = "baseline"
    pairs.loc[model > baseline, "favoured_by"] = "model"
    pairs = pairs.sort_values(["stake", "model"], ascending=[False, True])
    return pairs.assign(turn=pairs.groupby("favoured_by").cumcount()).sort_values(["agreed", "turn"]).head(MOST_PAIRS)
