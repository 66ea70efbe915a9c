"""Whether the query spells out a candidate's title, perhaps with a word missing or mistyped."""

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.layout import GRAMS, MAIN
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features, even_hybrid

TITLE_FEATURES = ("title_match", "title_coverage", "title_size", "title_lead", "title_hybrid_lead", "title_words")
_LEAST_COVERAGE, _LEAST_MATCH, _LEAST_LEAD = 0.5, 0.55, -0.1
_TELLING_GRAMS = 30  # about five words: enough to tell a text by its opening, however long it goes on


def titles(event: RankingEvent, features: Features) -> Features:
    """Overlap of the query's and the title's character n-grams, and its lead over the other candidates.

    All are 0 for a title that is far from the query or well behind another, so they change few other searches.
    """
    matches = event.candidates.matches(GRAMS)
    asked = max(matches.query.repeats.sum(), 1)
    shared = np.minimum(matches.counts, matches.query.repeats).sum(axis=1)
    coverage, match = shared / asked, 2 * shared / (asked + matches.passages.lengths)
    hybrid_lead = 1 / (1 + np.exp(-_lead(event.candidates, even_hybrid(event.candidates, features)).clip(-80)))
    lead, has_words = _lead(event.candidates, match), _has_words(event.candidates)
    values = (match, coverage, np.log1p(shared), 1 + lead, hybrid_lead, has_words)
    is_alike = (match >= _LEAST_MATCH) | (shared >= _TELLING_GRAMS)
    is_close = has_words | (is_alike & (coverage >= _LEAST_COVERAGE) & (lead >= _LEAST_LEAD))
    return {name: value * is_close for name, value in zip(TITLE_FEATURES, values, strict=True)}


def _has_words(candidates: Candidates) -> np.ndarray:
    """Whether a title has all of the query's words, which are several, and at most one more."""
    matches = candidates.matches("title" if "title" in candidates.fields else MAIN)
    count = len(matches.query.terms)
    return (matches.counts > 0).all(axis=1) & (matches.lengths <= count + 1) & (count > 1)


def _lead(candidates: Candidates, values: np.ndarray) -> np.ndarray:
    """Each value less the greatest of the others."""
    ordered = np.sort(values[candidates.reference])
    return values - np.where(candidates.of_reference(values) == ordered[-1], ordered[-2:][0], ordered[-1])
