"""The retrieved candidates that a model of a log's shown results is fit to judge."""

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.layout import IDS, MAIN
from ltr_assets.history.visible_clicks import VisibleClicks
from ltr_assets.index.arrays import best
from ltr_assets.retrieval.hybrid import scaled

# What one click counts for if its query has a likeness of about 0.5. A query that is less alike wants something else.
_LEAST_SIMILAR_CLICKS = 0.05


def shortlist(candidates: Candidates, clicks: VisibleClicks | None, length: int) -> np.ndarray:
    """Marks the best `length` by BM25 and cosine, and up to as many by id and by each kind of `_past_evidence`.

    Such a model has seen only results that an engine put on top. It never learned that a poor match is bad, and its
    features compared each result with a short list. So the shortlist is the features' reference, and ranks first.
    """
    group, chosen = np.array([len(candidates)]), np.zeros(len(candidates), bool)
    chosen[best(scaled(candidates.matches(MAIN).bm25, group) + scaled(candidates.cosine, group), length)] = True
    evidence = _past_evidence(clicks, candidates.ids) if clicks else []
    evidence += [candidates.matches(IDS).bm25] if IDS in candidates.fields else []
    for amounts in evidence:
        top = best(amounts, length)
        chosen[top[amounts[top] > 0]] = True
    return chosen


def handicaps(candidates: Candidates, scores: np.ndarray) -> np.ndarray:
    """What to add to each score so that the shortlist ranks first. All are 0 where there is no shortlist."""
    added, listed = np.zeros_like(scores), candidates.reference
    if not isinstance(listed, slice) and not listed.all():
        added[~listed] = min(scores[listed].min() - 1 - scores[~listed].max(), 0)
    return added


def _past_evidence(clicks: VisibleClicks, doc_ids: np.ndarray) -> list[np.ndarray]:
    """Clicks for the query, its examinations of late, and clicks for queries that are much like it."""
    (clicked, _, examined), (similar, _, _), _ = clicks.sums(doc_ids)
    return [clicked[-1], examined[1], similar[-1] - _LEAST_SIMILAR_CLICKS]
