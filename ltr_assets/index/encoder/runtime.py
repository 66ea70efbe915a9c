"""Loads and runs a prepared model. One that was exported to ONNX needs only ONNX Runtime and the tokenizer."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ltr_assets.errors import LtrError
from ltr_assets.files import read_json
from ltr_assets.normalise import well_formed
from ltr_assets.threads import map_on_threads

MANIFEST_FILE = "encoder.json"
GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FOLDER = "sentence-transformers"

# On a CPU this fused kernel takes several times as long as the two that it replaces.
SLOWER_FUSIONS = {"SkipLayerNormFusion"}
TOKENS_A_BATCH = 256  # enough to reuse each weight, few enough to stay in the cache
# A long text is cut to this many characters per token before tokenizing. If that gives too few tokens, more is read.
CHARACTERS_PER_TOKEN = 12


@dataclass(frozen=True)
class Manifest:
    """Describes the model in a prepared folder."""

    model: str
    dimension: int
    precision: str | None = None
    """The ONNX graph's precision, or None if the folder holds the sentence-transformers model instead."""
    prompts: dict[str, str] = field(default_factory=dict)
    typical_length: float | None = None
    """The mean length of a dot-product model's vectors. None for a model that is compared by cosine."""
    least_agreement: float | None = None
    """How well the ONNX graph matches sentence-transformers on the worst probe text; 1 is exact."""
    note: str = ""
    """Why the engine or precision is not the one asked for."""
    identity: str = ""
    """A checksum that changes whenever the model's output would."""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls(**read_json(folder / MANIFEST_FILE))

    @property
    def engine(self) -> str:
        name = f"ONNX Runtime {self.precision}" if self.precision else "sentence-transformers"
        return f"{name} ({self.note})" if self.note else name


class PreparedModel:
    """A folder's model, run by ONNX Runtime if it was exported, and else by sentence-transformers' `torch_class`."""

    def __init__(self, folder: Path, torch_class: str) -> None:
        manifest = Manifest.read(folder)
        self.identity, self.engine, self.dimension = manifest.identity, manifest.engine, manifest.dimension
        self._prompts, self._typical_length = manifest.prompts, manifest.typical_length
        self._onnx = OnnxModel(folder, manifest) if manifest.precision else None
        self._torch: Any = None if self._onnx else _load_torch_model(torch_class, folder)
        # sentence-transformers changes its tokenizer's padding and truncation in every call.
        self._torch_lock = threading.Lock()


def needs_torch(files: Iterable[str]) -> bool:
    """Whether a model among these files of a bundle was not exported."""
    return any(WEIGHTS_FOLDER in name.split("/") for name in files)


def _load_torch_model(class_name: str, folder: Path) -> Any:
    try:
        import sentence_transformers
        from transformers.utils.logging import disable_progress_bar
    except ModuleNotFoundError as error:
        raise LtrError(f"The model in {folder} runs on torch: pip install sentence-transformers") from error
    disable_progress_bar()
    return getattr(sentence_transformers, class_name)(str(folder / WEIGHTS_FOLDER), local_files_only=True)


class OnnxModel:
    """Runs texts of equal length together, one batch a thread. Nothing is padded, so no result depends on its batch."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH_FILE, options, ["CPUExecutionProvider"], disabled_optimizers=SLOWER_FUSIONS
        )
        inputs = self._session.get_inputs()
        self._takes_types, self._batch_tokens = len(inputs) > 1, 1 if inputs[0].shape[0] == 1 else TOKENS_A_BATCH
        self._tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        truncation: Any = self._tokenizer.truncation
        self._most_tokens, self._keeps_start = truncation["max_length"], truncation["direction"] == "right"
        self._dimension = manifest.dimension

    def run(self, texts: Sequence[str], *, prompt: str = "", query: str | None = None) -> np.ndarray:
        """The model's output for each text, or for each pair of `query` and a text."""
        encodings = [self.tokenize(query, prompt + text) for text in texts]
        of_length: dict[int, list[int]] = defaultdict(list)
        for place, tokens in enumerate(encodings):
            of_length[len(tokens)].append(place)
        batches: list[list[int]] = []
        for length, places in sorted(of_length.items(), reverse=True):
            size = max(1, self._batch_tokens // max(length, 1))
            batches += (places[start : start + size] for start in range(0, len(places), size))
        rows = np.empty((len(encodings), self._dimension), dtype=np.float32)

        def fill(batch: list[int]) -> None:
            rows[batch] = self._session.run(None, self.inputs([encodings[place] for place in batch]))[0]

        map_on_threads(fill, batches)
        return rows

    def inputs(self, encodings: Sequence[Any]) -> dict[str, np.ndarray]:
        feed = {"input_ids": np.array([tokens.ids for tokens in encodings], dtype=np.int64)}
        if self._takes_types:
            feed["token_type_ids"] = np.array([tokens.type_ids for tokens in encodings], dtype=np.int64)
        return feed

    def tokenize(self, query: str | None, text: str) -> Any:
        """A long text is tokenized only as far as the model's length limit needs."""
        parts = [text] if query is None else [query, text]
        characters = self._most_tokens * CHARACTERS_PER_TOKEN
        while True:
            kept = slice(characters) if self._keeps_start else slice(-characters, None)
            tokens = self._tokenizer.encode(*(well_formed(part[kept]) for part in parts))
            if len(tokens) >= self._most_tokens or max(map(len, parts)) <= characters:
                return tokens
            characters *= 4
