"""Texts to vectors, through the cache."""

from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from ltr_assets.config.references import located_model
from ltr_assets.index.encoder.embedding import load_encoder, prepare_encoder
from ltr_assets.index.vectors.cache import VectorCache
from ltr_assets.pipeline.shards import map_shards
from ltr_assets.pipeline.stage import Build
from ltr_assets.store.home import vector_cache_folder

Kind = Literal["query", "document"]

loaded_encoder = lru_cache(maxsize=2)(load_encoder)  # the thorough recipe runs two at once


def prepare_own_encoder(build: Build, folder: Path) -> None:
    model = located_model(build.settings.encoder.model, build.dataset.settings_folder)
    prepare_encoder(build.settings.encoder.model_copy(update={"model": model}), folder)


def encode(build: Build, encoder: Path, texts: list[str], kind: Kind) -> tuple[np.ndarray, int]:
    """The texts' vectors, and how many had to be encoded."""

    def encode_chunks(chunks: list[list[str]]) -> Iterable[np.ndarray]:
        return map_shards(build, partial(_encode_chunk, encoder, kind), chunks, f"encoding {kind} texts", threaded=True)

    return VectorCache(vector_cache_folder(), loaded_encoder(encoder).identity).vectors(texts, kind, encode_chunks)


def _encode_chunk(encoder: Path, kind: Kind, texts: list[str]) -> np.ndarray:
    return loaded_encoder(encoder).encode(texts, kind)
