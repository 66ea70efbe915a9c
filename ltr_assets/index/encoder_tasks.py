"""The two kinds of model that are exported: what to trace, and how to compare the result with the original."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoConfig

from ltr_assets.index.encoder import Kind
from ltr_assets.index.encoder_probes import PROBE_QUERY, PROBE_TEXTS
from ltr_assets.index.encoder_runtime import OnnxModel


class Exportable(torch.nn.Module, ABC):
    """A model applied to one text or pair. With no padding there is no attention mask to compute."""

    model: Any
    prompts: dict[str, str]
    expected: np.ndarray
    """What sentence-transformers gives for the probe texts."""
    query: str | None = None
    """Paired with each text, where the model reads pairs."""

    def forward(self, input_ids: Any, token_type_ids: Any = None) -> Any:
        features = {"input_ids": input_ids, "modality": "text"}
        if token_type_ids is not None:
            features["token_type_ids"] = token_type_ids
        return self.output(self.model(features))

    def input_names(self) -> Sequence[str]:
        takes_types = self.query is not None and "token_type_ids" in self.model.tokenizer.model_input_names
        return ["input_ids", "token_type_ids"] if takes_types else ["input_ids"]

    @abstractmethod
    def output(self, features: dict[str, Any]) -> Any:
        """One row, from what the model's last module left."""

    @abstractmethod
    def agreement(self, exported: OnnxModel) -> float:
        """On the worst probe text; 1 is exact."""


class Embedding(Exportable):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = SentenceTransformer(name, device="cpu").float()
        self.prompts = {kind: self.model.prompts.get(kind) or "" for kind in get_args(Kind)}
        encoders = (self.model.encode_query, self.model.encode_document)
        self.expected = np.vstack([encode(PROBE_TEXTS, batch_size=1, normalize_embeddings=True) for encode in encoders])

    def output(self, features: dict[str, Any]) -> Any:
        return torch.nn.functional.normalize(features["sentence_embedding"][:, : self.model.truncate_dim])

    def agreement(self, exported: OnnxModel) -> float:
        vectors = np.vstack([exported.run(PROBE_TEXTS, prompt=prompt) for prompt in self.prompts.values()])
        return float(np.sum(vectors * self.expected, axis=1).min())


class Reranking(Exportable):
    query = PROBE_QUERY

    def __init__(self, name: str) -> None:
        super().__init__()
        # sentence-transformers would give any other model a random scoring layer.
        architectures = AutoConfig.from_pretrained(name, trust_remote_code=False).architectures or []
        if not any(each.endswith(("ForSequenceClassification", "ForCausalLM")) for each in architectures):
            raise ValueError("it is not a cross-encoder")
        self.model = CrossEncoder(name, device="cpu").float()
        self.prompts = {}
        self.expected = self.model.predict([(self.query, text) for text in PROBE_TEXTS], batch_size=1)[:, None]
        if self.expected.ndim != 2:
            raise ValueError("it gives several scores for a pair, not one")

    def output(self, features: dict[str, Any]) -> Any:
        return self.model.activation_fn(features["scores"]).reshape(1, 1)

    def agreement(self, exported: OnnxModel) -> float:
        """1 less the largest error, as a share of the range of the scores."""
        errors = np.abs(exported.run(PROBE_TEXTS, query=self.query) - self.expected)
        return float(1 - errors.max() / np.ptp(self.expected))


TASKS: dict[str, type[Embedding | Reranking]] = {"embedding": Embedding, "reranking": Reranking}
