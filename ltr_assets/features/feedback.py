"""Pseudo-relevance feedback: likeness to the hybrid's top results."""

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.layout import MAIN
from ltr_assets.event import RankingEvent
from ltr_assets.features.classic import recency
from ltr_assets.features.family import Features, centre_of, even_hybrid, top_shares
from ltr_assets.index.vectors.search import cosines
from ltr_assets.normalise import unit_length


def feedback(event: RankingEvent, features: Features) -> Features:
    """Closeness to the hybrid's top results in meaning, in terms, in date and in category."""
    candidates = event.candidates
    hybrid = even_hybrid(candidates, features)
    ranked = candidates.of_reference(hybrid)
    # A narrow and a wide view: what the very best share, set against what all good results share.
    narrow, wide = top_shares(ranked), top_shares(ranked, 30, sharpness=0.25)
    between = top_shares(ranked, 15, sharpness=0.5)
    found = {"hybrid": hybrid}
    for name, shares in (("feedback", narrow), ("feedback_wide", wide)):
        found[f"{name}_cosine"] = cosines(candidates.vectors, unit_length(centre_of(candidates, shares)))
        found[f"{name}_terms"] = _shared_terms(candidates, shares)
    found["feedback_bm25"] = _reweighted_bm25(candidates, between)
    return found | _distinctive_cosines(event, between) | _shared_values(candidates, narrow)


def _shared_terms(candidates: Candidates, shares: np.ndarray) -> np.ndarray:
    matches = candidates.matches(MAIN)
    similarity = matches.passages.similarity(matches.passages.mixture(shares, matches.query.size))
    # A text's match with itself says nothing, and would dwarf the rest.
    return similarity - shares * (matches.passages.lengths > 0)


def _reweighted_bm25(candidates: Candidates, shares: np.ndarray) -> np.ndarray:
    """BM25 in which a query term counts as much as the top results use it; long queries carry idle words."""
    matches = candidates.matches(MAIN)
    terms, usage = matches.query, np.einsum("i,ij->j", shares, matches.counts > 0)
    return terms.index.bm25(terms.terms, usage / (usage @ terms.idf or 1), matches.counts, matches.lengths)


def _distinctive_cosines(event: RankingEvent, shares: np.ndarray) -> Features:
    """Cosines once the topic that all candidates share is taken out."""
    candidates = event.candidates
    known = candidates.vectors[candidates.reference]
    topic = known.sum(axis=0) / len(known)
    centred = candidates.vectors - topic
    lengths = np.maximum(np.sqrt(np.vecdot(centred, centred)), 1e-6)
    targets = {"centred_cosine": event.request.vector, "feedback_centred": centre_of(candidates, shares)}
    return {name: cosines(centred, unit_length(target - topic)) / lengths for name, target in targets.items()}


def _shared_values(candidates: Candidates, shares: np.ndarray) -> Features:
    top, found = shares.nonzero()[0], {}

    def agreement(with_top: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), np.nan, np.fmax(with_top * shares[top], 0).sum(axis=1) - shares)

    for dates in recency(candidates).values():
        found["feedback_date"] = agreement(np.exp(-20 * np.abs(dates[:, None] - dates[top])), dates)
        found["feedback_recency"] = np.full(len(dates), np.fmax(dates[top] * shares[top], 0).sum())
    for column, values in zip(candidates.columns, candidates.values.T, strict=True):
        if column.kind == "category":
            found[f"feedback_category_{column.name}"] = agreement(values[:, None] == values[top], values)
    return found
