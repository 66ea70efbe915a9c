"""How the query's words occur in each text field."""

import numpy as np

from ltr_assets.catalogue.layout import GRAMS, IDS, MAIN
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features
from ltr_assets.index.words.matching import Matches

_WINDOW = 4


def lexical(event: RankingEvent, _: Features) -> Features:
    """BM25, TF-IDF cosine, term coverage and length for each text field; phrases, proximity and character n-grams."""
    candidates = event.candidates
    features = {"character_grams": candidates.matches(GRAMS).tfidf}
    for name in candidates.fields:
        if name in (GRAMS, IDS):
            continue
        matches = candidates.matches(name)
        idf = matches.query.idf / (matches.query.idf.sum() or 1)
        if name != MAIN:
            features[f"bm25_{name}"] = matches.bm25
        features[f"tfidf_{name}"] = matches.tfidf
        features[f"coverage_{name}"] = ((matches.counts > 0) * idf).sum(axis=1)
        features[f"length_{name}"] = np.log1p(matches.lengths)
        if name == MAIN:
            features["phrase"], features["proximity"] = _closeness(matches, idf)
    features["query_length"] = np.full(len(candidates), len(candidates.matches(MAIN).query.terms))
    return features


def _closeness(matches: Matches, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weight of the query's word pairs found in order, and of any two of its words found near each other."""
    owner, slot = matches.owner, matches.slot
    distance, step = matches.positions[1:] - matches.positions[:-1], slot[1:] - slot[:-1]
    weight = (idf[slot[1:]] + idf[slot[:-1]]) * ((owner[1:] == owner[:-1]) & (step != 0) & (distance <= _WINDOW))
    phrase = matches.totals(weight * ((distance == 1) & (step == 1)), owner[1:])
    return np.log1p(phrase), np.log1p(matches.totals(weight / distance, owner[1:]))
