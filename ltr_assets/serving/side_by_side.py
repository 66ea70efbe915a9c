"""The baseline's and the model's results for one query, with the reasons."""

from collections.abc import Mapping
from typing import Any

from ltr_assets.ranker.ranker import BundleRanker, Result
from ltr_assets.ranker.request import title_of
from ltr_assets.schema import MAX_CANDIDATES
from ltr_assets.serving.messages import CompareRequest

_REASONS = 8


def side_by_side(ranker: BundleRanker, request: CompareRequest) -> dict[str, Any]:
    arguments = dict(request)
    whole: dict[str, Any] = arguments | {"k": MAX_CANDIDATES}
    baseline, model = ranker.rank_baseline(**whole), ranker.rank_query(**whole)
    documents = ranker.documents([result.doc_id for result in baseline[: request.k] + model[: request.k]])
    for given in request.candidates or ():
        if isinstance(given, dict) and title_of(given):
            documents[str(given.get("doc_id"))] = given
    return {
        "baseline": _shown(baseline[: request.k], model, documents),
        "model": _shown(ranker.explain(**arguments), baseline, documents),
        "baseline_formula": ranker.baseline.formula,
        "dataset": ranker.bundle.about["dataset"],
        "synthetic": ranker.bundle.about["synthetic"],
        "model_version": ranker.bundle.id,
    }


def _shown(results: list[Result], other: list[Result], documents: Mapping[str, Any]) -> list[dict[str, Any]]:
    other_ranks = {result.doc_id: rank for rank, result in enumerate(other, 1)}
    return [
        {
            "doc_id": result.doc_id,
            "score": result.score,
            "title": title_of(documents.get(result.doc_id, {})),
            "other_rank": other_ranks.get(result.doc_id),
            "reasons": [
                {"feature": name, "value": result.features[name], "contribution": share}
                for name, share in list(result.contributions.items())[:_REASONS]
            ],
        }
        for result in results
    ]
