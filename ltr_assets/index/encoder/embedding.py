"""Encodes texts as vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder.cache import copy_model
from ltr_assets.index.encoder.runtime import PreparedModel
from ltr_assets.normalise import unit_length, well_formed

Kind = Literal["query", "document"]


class Encoder(PreparedModel):
    def encode(self, texts: Sequence[str], kind: Kind) -> np.ndarray:
        """One float32 row for each text, of unit length. Safe across threads.

        A dot-product model's documents keep their lengths, relative to a typical one, so they rank as it intends.
        """
        vectors = self._model_output(texts, kind)
        if not self._typical_length:
            return vectors
        return unit_length(vectors) if kind == "query" else vectors / np.float32(self._typical_length)

    def _model_output(self, texts: Sequence[str], kind: Kind) -> np.ndarray:
        if self._onnx:
            return self._onnx.run(texts, prompt=self._prompts[kind])
        encode = self._torch.encode_query if kind == "query" else self._torch.encode_document
        with self._torch_lock:
            vectors = encode(
                [well_formed(text) for text in texts],
                prompt=self._prompts[kind],
                normalize_embeddings=not self._typical_length,
                show_progress_bar=False,
            )
        return np.asarray(vectors, dtype=np.float32).reshape(len(texts), self.dimension)


def prepare_encoder(settings: EncoderSettings, folder: Path) -> None:
    """Fill an empty folder with all that `load_encoder` needs, offline and on any machine."""
    copy_model("embedding", settings, folder)


def load_encoder(folder: Path) -> Encoder:
    return Encoder(folder, "SentenceTransformer")
