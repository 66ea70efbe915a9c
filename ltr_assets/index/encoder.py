"""Texts to unit vectors, with ONNX Runtime where it serves and sentence-transformers elsewhere."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder_cache import copy_model
from ltr_assets.index.encoder_runtime import Manifest, OnnxModel, load_torch_model, well_formed

Kind = Literal["query", "document"]


class Encoder(Protocol):
    identity: str
    """Changes whenever the vectors would."""
    engine: str
    """What does the arithmetic, for people to read."""
    dimension: int

    def encode(self, texts: Sequence[str], kind: Kind) -> np.ndarray:
        """One float32 row of unit length for each text. Safe across threads."""


def prepare_encoder(settings: EncoderSettings, folder: Path) -> None:
    """Fill an empty folder with all that `load_encoder` needs, offline and on any machine."""
    copy_model("embedding", settings, folder)


def load_encoder(folder: Path) -> Encoder:
    manifest = Manifest.read(folder)
    return OnnxEncoder(folder, manifest) if manifest.precision else TorchEncoder(folder, manifest)


class OnnxEncoder:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.identity, self.engine, self.dimension = manifest.identity, manifest.engine, manifest.dimension
        self._prompts = manifest.prompts
        self._model = OnnxModel(folder, manifest)

    def encode(self, texts: Sequence[str], kind: Kind) -> np.ndarray:
        return self._model.run(texts, prompt=self._prompts[kind])


class TorchEncoder:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.identity, self.engine, self.dimension = manifest.identity, manifest.engine, manifest.dimension
        self._model = load_torch_model("SentenceTransformer", folder)
        # Each call sets padding and truncation on the one tokenizer.
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str], kind: Kind) -> np.ndarray:
        encode = self._model.encode_query if kind == "query" else self._model.encode_document
        with self._lock:
            vectors = encode([well_formed(text) for text in texts], normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32).reshape(len(texts), self.dimension)
