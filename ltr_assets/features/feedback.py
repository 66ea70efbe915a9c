"""Pseudo-relevance feedback: likeness to the hybrid's top results."""

import numpy as np

from ltr_assets.features.classic import recency
from ltr_assets.features.family import Features, even_hybrid, top_shares
from ltr_assets.index.vectors import cosines, unit_length
from ltr_assets.retrieval.candidates import Candidates


def feedback(candidates: Candidates, _: Features) -> Features:
    """Closeness to the hybrid's top results in meaning, in terms, in date and in category."""
    hybrid = even_hybrid(candidates)
    shares = top_shares(hybrid)
    features = {"hybrid": hybrid}
    features["feedback_cosine"], features["feedback_terms"] = resemblance(candidates, shares)
    features["fb_wide_cosine"], features["fb_wide_terms"] = resemblance(candidates, top_shares(hybrid / 4, 30))
    top = shares.nonzero()[0]
    for dates in recency(candidates).values():
        apart = dates[:, None] - dates[top]
        features["feedback_date"] = _over_top(np.exp(-20 * np.abs(apart)), shares, top, dates)
        features["feedback_recency"] = np.full(len(dates), np.nansum(dates[top] * shares[top]))
    for column, values in zip(candidates.collection.columns, candidates.values.T, strict=True):
        if column.kind == "category":
            features[f"feedback_category_{column.name}"] = _over_top(
                values[:, None] == values[top], shares, top, values
            )
    return features


def resemblance(candidates: Candidates, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cosine to the weighted mean of the candidates, by embedding and by TF-IDF."""
    used = shares.nonzero()[0]
    centre = unit_length((candidates.vectors[used] * shares[used, None].astype(np.float32)).sum(axis=0))
    matches = candidates.matches()
    terms = matches.passages.similarity(matches.passages.mixture(shares, matches.query.size))
    # A text's match with itself says nothing, and would dwarf the rest.
    return cosines(candidates.vectors, centre), terms - shares * (matches.passages.lengths > 0)


def _over_top(agreement: np.ndarray, shares: np.ndarray, top: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Weighted agreement with the top results other than the candidate itself; missing where its value is."""
    return np.where(np.isnan(values), np.nan, np.nansum(agreement * shares[top], axis=1) - shares)
