"""A cross-encoder's opinion of the top candidates."""

from pathlib import Path

import numpy as np

from ltr_assets.features.family import Features, even_hybrid
from ltr_assets.index.arrays import best
from ltr_assets.index.collection import MAIN
from ltr_assets.retrieval.candidates import Candidates


class CrossEncoderFeatures:
    def __init__(self, folder: Path, depth: int) -> None:
        from ltr_assets.index.cross_encoder import load_cross_encoder

        self._model, self._depth = load_cross_encoder(folder), depth

    def __call__(self, candidates: Candidates, features: Features) -> Features:
        top = best(even_hybrid(candidates, features), self._depth)
        texts = [candidates.collection.fields[MAIN].text(candidates.records[place]) for place in top]
        scores = np.full(len(candidates), np.nan)
        scores[top] = self._model.score(candidates.search.query.text, texts)
        return {"cross_encoder": scores, "gap_cross_encoder": scores - scores[top].max()}
