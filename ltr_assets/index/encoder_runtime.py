"""Running an exported model. Imports nothing heavier than ONNX Runtime and the tokenizer."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ltr_assets.files import read_json

MANIFEST_FILE = "encoder.json"
GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FOLDER = "sentence-transformers"

TEXTS_PER_TASK = 16
# Far above what a token spans in any script, so that the part of a text that is cut is rarely needed.
CHARACTERS_PER_TOKEN = 12


@dataclass(frozen=True)
class Manifest:
    """What a prepared folder holds."""

    model: str
    dimension: int
    precision: str | None = None
    """Of the ONNX graph; None where the folder holds the sentence-transformers model."""
    prompts: dict[str, str] = field(default_factory=dict)
    least_agreement: float | None = None
    """Between the graph and sentence-transformers, over the probe texts."""
    note: str = ""
    """Why the engine or precision is not the one asked for."""
    identity: str = ""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls(**read_json(folder / MANIFEST_FILE))

    @property
    def engine(self) -> str:
        name = f"ONNX Runtime {self.precision}" if self.precision else "sentence-transformers"
        return f"{name} ({self.note})" if self.note else name


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which tokenizers refuse."""
    return text.encode(errors="replace").decode()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class OnnxModel:
    """Runs each text alone on one thread: no padding is computed, and no result depends on a neighbour."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(folder / GRAPH_FILE, options, ["CPUExecutionProvider"])
        self._takes_types = len(self._session.get_inputs()) > 1
        self._tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._most_tokens = self._tokenizer.truncation["max_length"]
        self._dimension = manifest.dimension

    def run(self, texts: Sequence[str], *, prompt: str = "", query: str | None = None) -> np.ndarray:
        """The model's output for each text, or for each pair of `query` and a text."""
        texts = list(texts)
        rows = np.empty((len(texts), self._dimension), dtype=np.float32)

        def fill(start: int) -> None:
            for row, text in enumerate(texts[start : start + TEXTS_PER_TASK], start):
                rows[row] = self._session.run(None, self._tokenize(query, prompt + text))[0]

        starts = range(0, len(texts), TEXTS_PER_TASK)
        if len(starts) <= 1:
            fill(0)
        else:
            with ThreadPoolExecutor(usable_cores()) as pool:
                list(pool.map(fill, starts))
        return rows

    def _tokenize(self, query: str | None, text: str) -> dict[str, np.ndarray]:
        parts = [text] if query is None else [query, text]
        characters = self._most_tokens * CHARACTERS_PER_TOKEN
        while True:
            tokens = self._tokenizer.encode(*(well_formed(part[:characters]) for part in parts))
            if len(tokens) >= self._most_tokens or max(map(len, parts)) <= characters:
                break
            characters *= 4
        feed = {"input_ids": np.array([tokens.ids], dtype=np.int64)}
        if self._takes_types:
            feed["token_type_ids"] = np.array([tokens.type_ids], dtype=np.int64)
        return feed
