"""What earlier searches of a log did with each candidate."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features, centre_of, even_hybrid, top_shares
from ltr_assets.features.titles import TITLE_FEATURES
from ltr_assets.index.vectors.search import cosines
from ltr_assets.normalise import unit_length

QUERY_CLICKS, DOCUMENT_CLICKS = "history_clicks_query_ever", "history_clicks_document_ever"
_SCOPES, _HALF_LIVES = ("query", "similar", "document"), ("1d", "10d", "ever")
_NAMES = [
    f"history_{figure}_{scope}_{half_life}"
    for figure in ("clicks", "share", "click_rate", "conversion_rate")
    for scope in _SCOPES
    for half_life in _HALF_LIVES
] + [f"history_examinations_{scope}_ever" for scope in _SCOPES]
NEW_TITLE_FEATURES = tuple(f"history_new_{name}" for name in TITLE_FEATURES)
# How many clicks the prior is worth against a query's own, and against the weighted ones of similar queries.
_QUERY_PRIOR, _SIMILAR_PRIOR = 2.0, 0.1


def past_clicks(event: RankingEvent) -> Features:
    """The counts that a lookup would sort by, as the family `clicks` gives them."""
    if event.clicks is None:
        return {}
    query, document = np.log1p(event.clicks.clicks_ever(event.candidates.ids))
    return {QUERY_CLICKS: query, DOCUMENT_CLICKS: document}


def clicks(event: RankingEvent, features: Features) -> Features:
    """Clicks, their share among the candidates, and rates per examination: for the query, similar ones, and all.

    Each is shrunk towards the next wider figure, so that a few clicks move it little. All are logarithms.
    """
    candidates, history = event.candidates, event.clicks
    if history is None:
        return {}
    sums, reference = history.sums(candidates.ids), candidates.reference
    count = max(len(candidates.ids[reference]), 1)
    clicked, shares = sums[:, 0], np.empty_like(sums[:, 0])
    shares[2] = shrunk_shares(clicked[2], 1 / count, count / 2, reference)
    guess = np.sqrt(shares[2, 1])
    if candidates.fields:
        guess = guess * np.exp(2 * even_hybrid(candidates, features).clip(-9, 9))
    shares[1] = shrunk_shares(clicked[1], guess / (guess[reference].sum() or 1), _SIMILAR_PRIOR, reference)
    prior = shares[1, 1]
    for half_life in reversed(range(len(_HALF_LIVES))):
        prior = shares[0, half_life] = shrunk_shares(clicked[0, half_life], prior, _QUERY_PRIOR, reference)

    rates, expected, prior = np.empty_like(sums[:, :2]), sums[:, 2:] * _usual_rates(sums[2][..., reference]), 1.0
    for scope in reversed(range(len(_SCOPES))):
        prior = rates[scope] = (sums[scope, :2] + prior) / (expected[scope] + 1)
    figures = [np.log1p(clicked), np.log(shares + 1e-12), *np.log(rates).swapaxes(0, 1), np.log1p(sums[:, 2, -1:])]
    built = dict(zip(_NAMES, np.concatenate([figure.reshape(-1, len(candidates)) for figure in figures]), strict=True))
    built["history_query_traffic"] = np.full(len(candidates), np.log1p(history.query_clicks))
    built["history_query_likeness"] = np.full(len(candidates), history.likeness)
    if candidates.fields:
        # A new document has no clicks, but may be like those that have.
        centre = centre_of(candidates, top_shares(candidates.of_reference(built["history_share_query_10d"])))
        built["history_cosine"] = cosines(candidates.vectors, unit_length(centre))
    # A typed title should win only where the query's own clicks do not say what its searchers want.
    for name, title in zip(NEW_TITLE_FEATURES, TITLE_FEATURES, strict=True):
        if title in features:
            built[name] = features[title] * (history.query_clicks == 0)
    return built


def shrunk_shares(
    counts: np.ndarray, prior: np.ndarray | float, strength: float, reference: np.ndarray | slice
) -> np.ndarray:
    """Each candidate's share of the counts, with `strength` further counts dealt out as the `prior` shares say."""
    return (counts + strength * prior) / (counts[..., reference].sum(axis=-1, keepdims=True) + strength)


def _usual_rates(sums: np.ndarray) -> np.ndarray:
    """Clicks and conversions per examination over all the candidates, at each half-life."""
    totals = sums.sum(axis=-1, keepdims=True)
    return (totals[:2] + 0.5) / (totals[2:] + 5)


def idle_features(names: list[str], notes: Mapping[str, Any]) -> set[str]:
    """Those of `names` that say nothing for a log with these notes."""
    if not (about_log := notes.get("clicks")):
        return set()
    idle = ["conversion_rate"] * (not about_log["conversions"]) + ["_similar_", "likeness"] * (
        not about_log["has_query_text"]
    )
    idle += ["click_rate", "examinations"] * (not about_log["impressions"])
    return {name for name in names if name.startswith("history_") and any(part in name for part in idle)}
