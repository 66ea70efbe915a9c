"""Scores from a model that reads the query and a text together."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder_cache import copy_model
from ltr_assets.index.encoder_runtime import Manifest, OnnxModel, load_torch_model, well_formed


class CrossEncoder(Protocol):
    identity: str
    """Changes whenever the scores would."""
    engine: str

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """A float32 score for each text, which does not depend on the other texts. Safe across threads."""


def prepare_cross_encoder(model: str, folder: Path) -> None:
    """Fill an empty folder with all that `load_cross_encoder` needs, offline and on any machine."""
    copy_model("reranking", EncoderSettings(model=model), folder)


def load_cross_encoder(folder: Path) -> CrossEncoder:
    manifest = Manifest.read(folder)
    return OnnxCrossEncoder(folder, manifest) if manifest.precision else TorchCrossEncoder(folder, manifest)


class OnnxCrossEncoder:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.identity, self.engine = manifest.identity, manifest.engine
        self._model = OnnxModel(folder, manifest)

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        return self._model.run(texts, query=query)[:, 0]


class TorchCrossEncoder:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.identity, self.engine = manifest.identity, manifest.engine
        self._model = load_torch_model("CrossEncoder", folder)
        self._lock = threading.Lock()

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        pairs = [(well_formed(query), well_formed(text)) for text in texts]
        with self._lock:
            # Padding moves the last digits, which can cross a tree's threshold.
            return np.asarray(self._model.predict(pairs, batch_size=1, show_progress_bar=False), dtype=np.float32)
