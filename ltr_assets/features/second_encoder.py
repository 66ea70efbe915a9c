"""A second embedding model's opinion of the candidates."""

from functools import partial
from pathlib import Path

import numpy as np

from ltr_assets.catalogue.layout import MAIN
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features, even_hybrid, standardised, top_shares
from ltr_assets.index.encoder.embedding import load_encoder
from ltr_assets.index.vectors.by_text import VectorsByText
from ltr_assets.index.vectors.cache import through_cache
from ltr_assets.index.vectors.search import cosines
from ltr_assets.index.words.folding import without_markup
from ltr_assets.normalise import unit_length

MODEL_FOLDER, VECTORS_FOLDER = "model", "vectors"


class SecondEncoderFeatures:
    def __init__(self, folder: Path, cache: Path | None) -> None:
        self._model, self._cache = load_encoder(folder / MODEL_FOLDER), cache
        self._documents = VectorsByText(folder / VECTORS_FOLDER, partial(self._model.encode, kind="document"))

    def __call__(self, event: RankingEvent, features: Features) -> Features:
        candidates, encode = event.candidates, partial(self._model.encode, kind="query")
        query = through_cache(self._cache, self._model.identity, [candidates.corrected_query()], "query", encode)[0]
        texts = map(candidates.fields[MAIN].text, candidates.records())
        vectors = self._documents.of(list(map(without_markup, texts)))
        cosine = cosines(vectors, query).astype(np.float64)
        reference = candidates.reference
        standard = standardised(cosine, reference)
        both = candidates.of_reference((standard + even_hybrid(candidates, features)) / 2)
        shares = top_shares(both, 15, sharpness=0.5)
        # Less the candidates' mean, a vector shows what sets its document apart from the others.
        centred = unit_length(vectors - vectors[reference].mean(axis=0))
        top_centre = np.einsum("i,ij->j", shares.astype(np.float32), centred)
        return {
            "second_cosine": cosine,
            "z_second_cosine": standard,
            "gap_second_cosine": cosine - cosine[reference].max(),
            "second_feedback": cosines(centred, top_centre) - shares,
        }
