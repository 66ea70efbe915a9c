"""Whether a query matches anything. Retrieval returns the nearest documents even for nonsense."""

import string
from random import Random
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from ltr_assets.catalogue.layout import GRAMS
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request

_PROBES = 16
_DEVIATIONS = 2
_chance_cosines: WeakKeyDictionary[BundleRanker, float] = WeakKeyDictionary()


def query_match(ranker: BundleRanker, request: Request) -> Literal["words", "meaning", "nothing"]:
    """`words` if a candidate holds a word of the query; `meaning` if one is nearer than nonsense comes."""
    candidates = ranker.features(request)[0].candidates
    if not len(candidates):
        return "nothing"
    if any(candidates.matches(name).counts.any() for name in candidates.fields if name != GRAMS):
        return "words"
    if request.vector is not None:
        return "meaning"
    has_words = any(map(str.isalnum, request.query))
    return "meaning" if has_words and candidates.cosine.max() > _chance_cosine(ranker) else "nothing"


def _chance_cosine(ranker: BundleRanker) -> float:
    """How near random letters come to some document. Encoders and catalogues differ too much for a constant."""
    if ranker not in _chance_cosines:
        random = Random(0)
        probes = ["".join(random.choices(string.ascii_lowercase, k=5 + number % 8)) for number in range(_PROBES)]
        nearest = [ranker.features(Request(probe))[0].candidates.cosine.max(initial=0) for probe in probes]
        _chance_cosines[ranker] = float(np.mean(nearest) + _DEVIATIONS * np.std(nearest))
    return _chance_cosines[ranker]
