"""Turns a sentence-transformers model into a folder that runs offline. Run as a process by `encoder_cache`."""

import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.errors import InputError
from ltr_assets.files import digest, write_json
from ltr_assets.index.encoder_cache import folder_digest
from ltr_assets.index.encoder_runtime import (
    GRAPH_FILE,
    MANIFEST_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FOLDER,
    Manifest,
    OnnxModel,
)

PROBES = [
    "visa",
    "How long can I stay in Japan?",
    " Größe, 東京 and 42% ",
    "Trains leave the old station hourly. " * 90,
]


class Unpadded(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any) -> Any:
        vector = self.model({"input_ids": input_ids, "modality": "text"})["sentence_embedding"]
        return torch.nn.functional.normalize(vector[:, : self.model.truncate_dim])


def export_onnx(model: Any, settings: EncoderSettings, manifest: Manifest, folder: Path) -> Manifest:
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length, direction=model.tokenizer.truncation_side)
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
    example = torch.tensor([tokenizer.encode(PROBES[1]).ids])
    program = torch.onnx.export(
        Unpadded(model).eval(), (example,), dynamic_shapes=({1: torch.export.Dim.DYNAMIC},), input_names=["input_ids"]
    )
    program.save(folder / GRAPH_FILE)
    if settings.precision == "int8":
        graph = program.model_proto
        del graph.graph.value_info[:]
        quantize_dynamic(graph, folder / GRAPH_FILE, per_channel=True, op_types_to_quantize=["MatMul"])
    prompts = {kind: model.prompts.get(kind) or "" for kind in ("query", "document")}
    manifest = replace(manifest, precision=settings.precision, prompts=prompts)
    vectors = OnnxModel(folder, manifest).run(PROBES, prompt=prompts["query"])
    least = float(np.sum(vectors * model.encode_query(PROBES, normalize_embeddings=True), axis=1).min())
    if least < 0.95:
        raise ValueError("the export does not match")
    return replace(manifest, least_agreement=least)


def main(task: str, settings: EncoderSettings, folder: Path) -> None:
    try:
        model = SentenceTransformer(settings.model, device="cpu")
    except (OSError, ValueError) as error:
        print(f"Cannot load the model {settings.model!r}: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(InputError.exit_code)
    manifest = Manifest(settings.model, len(model.encode_query(PROBES[0])))
    if settings.engine != "sentence-transformers":
        try:
            manifest = export_onnx(model, settings, manifest, folder)
        except Exception:
            if settings.engine == "onnx":
                raise
            for file in folder.iterdir():
                file.unlink()
    if not manifest.precision:
        model.save(str(folder / WEIGHTS_FOLDER), create_model_card=False)
    manifest = replace(manifest, identity=digest(folder_digest(folder), manifest.prompts))
    write_json(folder / MANIFEST_FILE, asdict(manifest))


if __name__ == "__main__":
    main(sys.argv[1], EncoderSettings.model_validate_json(sys.argv[2]), Path(sys.argv[3]))
