"""The baseline's and the model's results for one query, with the reasons."""

from collections.abc import Mapping
from typing import Any

from ltr_assets.catalogue.layout import MAIN
from ltr_assets.features.signals import Reason, reasons_by_signal
from ltr_assets.ranker.pages import MAX_PAGE, Result
from ltr_assets.ranker.request_reader import title_of
from ltr_assets.ranker.text_source import TextSource
from ltr_assets.request import Request
from ltr_assets.schema import MAX_CANDIDATES
from ltr_assets.serving.live_model import Served
from ltr_assets.serving.query_match import query_match
from ltr_assets.serving.searcher import check_size

STARTING_SCORE = "Starting score, the same for every result"


def side_by_side(served: Served, arguments: dict[str, Any]) -> dict[str, Any]:
    check_size(served, arguments.get("candidates"))
    ranker, about = served.ranker, served.ranker.bundle.about
    titles = ranker.source.stored.layout.fields[MAIN].columns if isinstance(ranker.source, TextSource) else []
    shown: dict[str, Any] = arguments | {"fields": titles}
    # With a filter, retrieval goes on for as long as `k` asks.
    depth = MAX_PAGE if "filter" in arguments and "candidates" not in arguments else MAX_CANDIDATES
    whole: dict[str, Any] = arguments | {"k": depth, "offset": 0, "fields": None}
    return served.about() | {
        "baseline": _compared(ranker.rank_baseline(**shown), ranker.rank_query(**whole), about),
        "model": _compared(ranker.explain(**shown), ranker.rank_baseline(**whole), about),
        "baseline_formula": ranker.baseline.formula,
        "match": query_match(ranker, Request(**arguments)) if served.is_text else None,
    }


def _compared(results: list[Result], other: list[Result], about: Mapping[str, Any]) -> list[dict[str, Any]]:
    other_ranks = {result.doc_id: rank for rank, result in enumerate(other, 1)}
    return [
        {
            "doc_id": result.doc_id,
            "score": result.score,
            "unknown": "unknown" in result,
            "title": title_of(result.get("fields", {})),
            "other_rank": other_ranks.get(result.doc_id),
            "reasons": _reasons(result, about),
        }
        for result in results
    ]


def _reasons(result: Result, about: Mapping[str, Any]) -> list[Reason]:
    reasons = reasons_by_signal(result.contributions, result.features, about["features"])
    for reason in reasons:  # a feature table's column goes by the user's own name for it
        reason["signal"] = about["columns"].get(reason["signal"], reason["signal"])
    start = [Reason(signal=STARTING_SCORE, contribution=result.bias, features=[])] if result.get("bias") else []
    return reasons + start
