"""Why one document ranks where it does for one query."""

from dataclasses import replace
from typing import Any

import numpy as np

from ltr_assets.errors import InputError
from ltr_assets.features.signals import reasons_by_signal
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.ranker.request_reader import title_of
from ltr_assets.ranker.text_source import TextSource
from ltr_assets.request import Request
from ltr_assets.retrieval.retriever import Retriever
from ltr_assets.schema import MAX_CANDIDATES

MOST_ABOVE = 10


def why(ranker: BundleRanker, request: Request, doc_id: str) -> dict[str, Any]:
    """What `ltr why --json` prints. A document that is no candidate is ranked as if it were one."""
    event, _ = ranker.features(request)
    ids = event.candidates.ids.tolist()
    if doc_id not in ids and (request.candidates is not None or not ranker.documents([doc_id])):
        among = "the model's documents" if request.candidates is None else "the given candidates"
        raise InputError(f"{doc_id!r:.200} is not among {among}. `ltr rank` shows the ids of a query's results.")
    found_by = ["the given candidates"]
    if request.candidates is None and isinstance(source := ranker.source, TextSource):
        retriever = Retriever(**ranker.bundle.about["retriever"])
        sources = retriever.sources(event.request, source.catalogue, event.history)
        found_by = [name for name, found in sources.items() if doc_id in found]
    if doc_id not in ids:
        request = replace(request, candidates=[*ids, doc_id])

    arguments = {"date": event.request.date, "vector": request.vector, "context": request.context}
    count = min(len(ids) + (doc_id not in ids), MAX_CANDIDATES)
    results, by_baseline = (
        rank(request.query, request.candidates, count, **arguments) for rank in (ranker.explain, ranker.rank_baseline)
    )
    place = [result.doc_id for result in results].index(doc_id)
    own, above = results[place], results[: min(place, MOST_ABOVE)]
    titles = {
        key: title_of(document) for key, document in ranker.documents([doc_id, *(r.doc_id for r in above)]).items()
    }
    # The first result has none above it, so it is set against the runner-up.
    others = above or results[1:2] or [own]
    gaps = {
        name: share - float(np.mean([other.contributions[name] for other in others]))
        for name, share in own.contributions.items()
    }
    return {
        "query": request.query,
        "doc_id": doc_id,
        "title": titles.get(doc_id, ""),
        "retrieved": doc_id in ids,
        "found_by": found_by,
        "candidates": len(results),
        "model_rank": place + 1,
        "baseline_rank": next((rank for rank, result in enumerate(by_baseline, 1) if result.doc_id == doc_id), None),
        "score": own.score,
        "above": [{"doc_id": one.doc_id, "score": one.score, "title": titles.get(one.doc_id, "")} for one in above],
        "reasons": reasons_by_signal(gaps, own.features, ranker.bundle.about["features"]),
    }
