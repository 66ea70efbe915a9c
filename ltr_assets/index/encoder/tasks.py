"""The two kinds of model that are exported: what to trace, and how to compare the result with the original."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoConfig

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder.probes import PROBE_QUERY, PROBE_TEXTS
from ltr_assets.index.encoder.prompts import chosen_prompts
from ltr_assets.index.encoder.runtime import OnnxModel
from ltr_assets.normalise import unit_length


class Exportable(torch.nn.Module, ABC):
    """A model applied to texts or pairs of equal length. With no padding there is no attention mask to compute."""

    model: Any
    prompts: dict[str, str]
    expected: np.ndarray
    """The output of sentence-transformers for the probe texts."""
    query: str | None = None
    """The query that a cross-encoder pairs with each probe text."""
    typical_length: float | None = None
    note = ""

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
        """The vector or score, taken from the output of the model's last module."""

    @abstractmethod
    def agreement(self, exported: OnnxModel) -> float:
        """How well the export matches the original on the worst probe text; 1 is exact."""


class Embedding(Exportable):
    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.model = SentenceTransformer(settings.model, device="cpu").float()
        self.prompts = chosen_prompts(self.model.prompts, self.model.default_prompt_name, settings)
        queries = self.model.encode_query(PROBE_TEXTS, prompt=self.prompts["query"], batch_size=1)
        documents = self.model.encode_document(PROBE_TEXTS, prompt=self.prompts["document"], batch_size=1)
        self.expected = np.vstack([queries, documents])
        lengths, similarity = np.linalg.norm(documents, axis=1), self.model.similarity_fn_name
        # Between vectors of one length, every similarity but Manhattan's ranks as cosine does.
        lengths_differ = np.ptp(lengths) > 1e-3 * lengths.mean()
        if similarity == "dot" and lengths_differ:
            self.typical_length = round(float(lengths.mean()), 3)
        elif similarity == "manhattan" or (similarity == "euclidean" and lengths_differ):
            self.note = f"compared by cosine, though the model asks for {similarity} distance"

    def output(self, features: dict[str, Any]) -> Any:
        vector = features["sentence_embedding"][:, : self.model.truncate_dim]
        return vector if self.typical_length else torch.nn.functional.normalize(vector)

    def agreement(self, exported: OnnxModel) -> float:
        vectors = np.vstack([exported.run(PROBE_TEXTS, prompt=prompt) for prompt in self.prompts.values()])
        return float(np.vecdot(unit_length(vectors), unit_length(self.expected)).min())


class Reranking(Exportable):
    query = PROBE_QUERY

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        name = settings.model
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
        return self.model.activation_fn(features["scores"]).reshape(-1, 1)

    def agreement(self, exported: OnnxModel) -> float:
        """1 minus the largest error divided by the range of the scores."""
        errors = np.abs(exported.run(PROBE_TEXTS, query=self.query) - self.expected)
        return float(1 - errors.max() / np.ptp(self.expected))


TASKS: dict[str, type[Embedding | Reranking]] = {"embedding": Embedding, "reranking": Reranking}
