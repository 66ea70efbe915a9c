"""Running a prepared model. An exported one imports nothing heavier than ONNX Runtime and the tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ltr_assets.errors import LtrError
from ltr_assets.files import read_json
from ltr_assets.threads import map_on_threads, usable_cores

MANIFEST_FILE = "encoder.json"
GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FOLDER = "sentence-transformers"

# On a CPU this fused kernel takes several times as long as the two that it replaces.
SLOWER_FUSIONS = {"SkipLayerNormFusion"}
MOST_TEXTS_PER_TASK = 16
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


def load_torch_model(class_name: str, folder: Path) -> Any:
    try:
        import sentence_transformers
        from transformers.utils.logging import disable_progress_bar
    except ModuleNotFoundError as error:
        raise LtrError(f"The model in {folder} runs on torch: pip install sentence-transformers") from error
    disable_progress_bar()
    return getattr(sentence_transformers, class_name)(str(folder / WEIGHTS_FOLDER), local_files_only=True)


class OnnxModel:
    """Runs each text alone on one thread: no padding is computed, and no result depends on a neighbour."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH_FILE, options, ["CPUExecutionProvider"], disabled_optimizers=SLOWER_FUSIONS
        )
        self._takes_types = len(self._session.get_inputs()) > 1
        self._tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        truncation: Any = self._tokenizer.truncation
        self._most_tokens, self._keeps_start = truncation["max_length"], truncation["direction"] == "right"
        self._dimension = manifest.dimension

    def run(self, texts: Sequence[str], *, prompt: str = "", query: str | None = None) -> np.ndarray:
        """The model's output for each text, or for each pair of `query` and a text."""
        texts = list(texts)
        rows = np.empty((len(texts), self._dimension), dtype=np.float32)

        def fill(places: range) -> None:
            for place in places:
                rows[place] = self._session.run(None, self.tokenize(query, prompt + texts[place]))[0]

        everything = range(len(texts))
        if len(texts) <= 1:
            fill(everything)
        else:
            step = min(MOST_TEXTS_PER_TASK, 1 + len(texts) // (8 * usable_cores()))
            map_on_threads(fill, (everything[start : start + step] for start in everything[::step]))
        return rows

    def tokenize(self, query: str | None, text: str) -> dict[str, np.ndarray]:
        """The graph's inputs. Of a long text, little more is read than fits the model."""
        parts = [text] if query is None else [query, text]
        characters = self._most_tokens * CHARACTERS_PER_TOKEN
        while True:
            kept = slice(characters) if self._keeps_start else slice(-characters, None)
            tokens = self._tokenizer.encode(*(well_formed(part[kept]) for part in parts))
            if len(tokens) >= self._most_tokens or max(map(len, parts)) <= characters:
                break
            characters *= 4
        feed = {"input_ids": np.array([tokens.ids], dtype=np.int64)}
        if self._takes_types:
            feed["token_type_ids"] = np.array([tokens.type_ids], dtype=np.int64)
        return feed
