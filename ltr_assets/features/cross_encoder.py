"""The second stage: a cross-encoder's opinion of the first model's top candidates."""

from functools import partial
from pathlib import Path

import numpy as np

from ltr_assets.catalogue.layout import MAIN
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features, even_hybrid
from ltr_assets.index.arrays import best
from ltr_assets.index.encoder.cross_encoder import load_cross_encoder
from ltr_assets.index.vectors.cache import through_cache
from ltr_assets.index.words.folding import without_markup
from ltr_assets.threads import lightgbm_threads

FIRST_MODEL_FILE = "first_model.txt"


class CrossEncoderFeatures:
    """In a bundle of format 1 the hybrid stands for the first model, and texts are read whole (`characters` is 0)."""

    def __init__(self, folder: Path, depth: int, characters: int, cache: Path | None) -> None:
        import lightgbm as lgb

        self._model, self._depth, self._characters, self._cache = load_cross_encoder(folder), depth, characters, cache
        first = folder / FIRST_MODEL_FILE
        self._first = lgb.Booster(model_str=first.read_bytes().decode()) if first.is_file() else None
        self._first_names: list[str] = self._first.feature_name() if self._first else []

    def __call__(self, event: RankingEvent, features: Features) -> Features:
        first = self._first_scores(event, features)
        top = best(event.candidates.of_reference(first), self._depth)
        found = self._scores(event, top)
        scores = np.full(len(first), np.nan)
        scores[top] = found
        # The linear model would read a missing score as a middling one, so here it is the worst of those found.
        floored = np.nan_to_num(scores, nan=found.min())
        return {
            "cross_encoder": scores,
            "gap_cross_encoder": scores - found.max(),
            "floored_cross_encoder": floored - found.max(),
            "z_cross_encoder": (floored - found.mean()) / max(found.std(), 1e-6),
        }

    def _first_scores(self, event: RankingEvent, features: Features) -> np.ndarray:
        if self._first is None:
            return even_hybrid(event.candidates, features)
        matrix = np.array([features[name] for name in self._first_names], np.float32).T
        with lightgbm_threads(1):
            return np.asarray(self._first.predict(matrix))

    def _scores(self, event: RankingEvent, places: np.ndarray) -> np.ndarray:
        candidates = event.candidates
        query, records, main = candidates.corrected_query(), candidates.records(), candidates.fields[MAIN]
        texts = [main.text(records[place]) for place in places]
        if self._characters:
            texts = [without_markup(text)[: self._characters] for text in texts]
        scores = through_cache(self._cache, self._model.identity, texts, query, partial(self._model.score, query))
        return scores.ravel().astype(np.float64)
