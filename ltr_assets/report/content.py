"""The sections that a run's report and `ltr compare` share, as JSON."""

from typing import Any

from ltr_assets.report.examples import Reasons, examples, extremes
from ltr_assets.report.finder import top_tens
from ltr_assets.report.judging import judging
from ltr_assets.report.ranking_pair import RankingPair, number
from ltr_assets.report.slices import slices

REPORT_JSON = "report.json"


def paired_sections(rankings: RankingPair, reasons: Reasons | None = None) -> dict[str, Any]:
    """The `queries` section is a table, as one list a column, sorted from the greatest gain to the greatest loss."""
    order = rankings.change.index
    ndcg = rankings.ndcg.loc[order].round(4)
    return {
        "top_grade": number(rankings.judgments["relevance"].max()),
        "queries": {
            "query_id": order.tolist(),
            "query": rankings.queries["query"][order].tolist(),
            **ndcg.to_dict("list"),
        },
        "top_tens": top_tens(rankings),
        "examples": {kind: examples(rankings, ids, reasons) for kind, ids in extremes(rankings).items()},
        "slices": slices(rankings),
        "grade_by_rank": {
            side: top["relevance"].fillna(0).groupby(top["rank"]).mean().round(4).tolist()
            for side, top in rankings.tops.items()
        },
        "judging": judging(rankings),
    }
