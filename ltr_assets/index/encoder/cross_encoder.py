"""Scores from a model that reads the query and a text together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder.cache import copy_model
from ltr_assets.index.encoder.runtime import PreparedModel
from ltr_assets.normalise import well_formed

_GPU_BATCH = 64


class CrossEncoder(PreparedModel):
    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """A float32 score for each text, which on a CPU does not depend on the other texts. Safe across threads."""
        if self._onnx:
            return self._onnx.run(texts, query=query)[:, 0]
        pairs = [(well_formed(query), well_formed(text)) for text in texts]
        with self._torch_lock:
            # Padding changes a score's last digits. A CPU gains nothing by it, but a GPU is idle without batches.
            size = 1 if self._torch.device.type == "cpu" else _GPU_BATCH
            return np.asarray(self._torch.predict(pairs, batch_size=size, show_progress_bar=False), dtype=np.float32)


def prepare_cross_encoder(settings: EncoderSettings, folder: Path) -> None:
    """Fill an empty folder with all that `load_cross_encoder` needs, offline and on any machine."""
    copy_model("reranking", settings, folder)


def load_cross_encoder(folder: Path) -> CrossEncoder:
    return CrossEncoder(folder, "CrossEncoder")
