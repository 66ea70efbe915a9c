"""The sections that any two rankings have, as JSON."""

from typing import Any

from ltr_assets.report.examples import Reasons, examples, extremes
from ltr_assets.report.judging import judging
from ltr_assets.report.pairing import Pairing, number, shortened
from ltr_assets.report.slices import slices

REPORT_JSON = "report.json"


def paired_sections(pairing: Pairing, reasons: Reasons | None = None) -> dict[str, Any]:
    """`queries` has one list a column, from the greatest gain to the greatest loss."""
    order = pairing.change.index
    ndcg = pairing.ndcg.loc[order].round(4)
    return {
        "top_grade": number(pairing.judgments["relevance"].max()),
        "queries": {
            "query_id": order.tolist(),
            "query": [shortened(text, 100) for text in pairing.queries["query"][order].tolist()],
            **ndcg.to_dict("list"),
        },
        "examples": {kind: examples(pairing, ids, reasons) for kind, ids in extremes(pairing).items()},
        "slices": slices(pairing),
        "grade_by_rank": {
            side: top["relevance"].fillna(0).groupby(top["rank"]).mean().round(4).tolist()
            for side, top in pairing.tops.items()
        },
        "judging": judging(pairing),
    }
