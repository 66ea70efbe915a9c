"""Turns a sentence-transformers model into a folder that runs offline. `cache.py` runs this in a subprocess."""

import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.errors import InputError
from ltr_assets.files import write_json
from ltr_assets.index.encoder.cache import model_identity
from ltr_assets.index.encoder.fusion import pool_in_order, simplify_attention
from ltr_assets.index.encoder.probes import CALIBRATION_TEXTS, PROBE_QUERY, PROBE_TEXTS
from ltr_assets.index.encoder.quantize import quantize
from ltr_assets.index.encoder.runtime import (
    GRAPH_FILE,
    MANIFEST_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FOLDER,
    Manifest,
    OnnxModel,
)
from ltr_assets.index.encoder.tasks import TASKS, Exportable

# The first opset that has an Attention operator.
OPSET = 23
LEAST_FP32_AGREEMENT = 0.9999
LEAST_INT8_AGREEMENT = 0.98


def prepare(task: str, settings: EncoderSettings, folder: Path) -> None:
    try:
        source = TASKS[task](settings)
    except (OSError, ValueError) as error:
        _refuse(
            f"Cannot load the {task} model {settings.model!r}: {_summary(error)}. Name a sentence-transformers model "
            "on the Hugging Face Hub, which needs the network once, or a folder that holds one."
        )
    manifest = Manifest(settings.model, source.expected.shape[1], None, source.prompts, source.typical_length)
    if settings.engine != "sentence-transformers":
        try:
            manifest = _export(source, replace(manifest, precision=settings.precision), folder)
        except (OSError, MemoryError):
            # A full disk or lack of memory is not the model's fault, so it must not be cached as a failed export.
            raise
        except Exception as error:
            manifest = replace(manifest, note=f"not exported: {_summary(error)}")
            for file in folder.iterdir():
                file.unlink()
    manifest = replace(manifest, note="; ".join(filter(None, [manifest.note, source.note])))
    if not manifest.precision:
        source.model.save(str(folder / WEIGHTS_FOLDER), create_model_card=False)
    write_json(folder / MANIFEST_FILE, asdict(replace(manifest, identity=model_identity(folder, manifest))))


def _export(source: Exportable, manifest: Manifest, folder: Path) -> Manifest:
    tokenizer = Tokenizer.from_str(source.model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(source.model.max_seq_length, direction=source.model.tokenizer.truncation_side)
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)

    graph = _trace(source, tokenizer)
    exact = _saved(graph, source, manifest, folder)
    exact_agreement = source.agreement(exact)
    if not exact_agreement >= LEAST_FP32_AGREEMENT:
        raise ValueError("the graph does not match the model")
    if manifest.precision == "fp32":
        return replace(manifest, least_agreement=exact_agreement)

    exact_file = (folder / GRAPH_FILE).rename(folder / "fp32.onnx")
    prompts = set(source.prompts.values()) or {""}
    texts = [prompt + text for prompt in sorted(prompts) for text in CALIBRATION_TEXTS]
    quantize(graph, [exact.inputs([exact.tokenize(source.query, text)]) for text in texts])
    agreement = source.agreement(_saved(graph, source, manifest, folder))
    if agreement >= LEAST_INT8_AGREEMENT:
        exact_file.unlink()
        return replace(manifest, least_agreement=agreement)
    exact_file.replace(folder / GRAPH_FILE)
    return replace(manifest, precision="fp32", least_agreement=exact_agreement, note="int8 is too lossy for this model")


def _saved(graph: onnx.ModelProto, source: Exportable, manifest: Manifest, folder: Path) -> OnnxModel:
    """Save the graph. If a batch would change any digit of a text's output, it is limited to one text a call."""
    onnx.save(graph, folder / GRAPH_FILE)
    model = OnnxModel(folder, manifest)
    alone = np.vstack([model.run([text], query=source.query) for text in PROBE_TEXTS])
    if np.array_equal(model.run(PROBE_TEXTS * 3, query=source.query), np.tile(alone, (3, 1))):
        return model
    for value in graph.graph.input:
        value.type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(graph, folder / GRAPH_FILE)
    return OnnxModel(folder, manifest)


def _trace(source: Exportable, tokenizer: Tokenizer) -> onnx.ModelProto:
    names = source.input_names()
    tokens = tokenizer.encode(PROBE_QUERY, source.query)
    example = (torch.tensor([tokens.ids] * 2), torch.tensor([tokens.type_ids] * 2))[: len(names)]
    shapes = [dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)] * len(names)
    program = torch.onnx.export(source.eval(), example, input_names=names, dynamic_shapes=shapes, opset_version=OPSET)
    simplify_attention(program.model)
    pool_in_order(program.model)
    graph: onnx.ModelProto = program.model_proto
    # Stack traces would carry this machine's paths into every bundle.
    for part in (graph.graph, *graph.graph.node):
        part.ClearField("metadata_props")
    return graph


def _summary(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")[:200] or type(error).__name__


def _refuse(message: str) -> NoReturn:
    print(f"\n{message}", file=sys.stderr)
    sys.exit(InputError.exit_code)


if __name__ == "__main__":
    prepare(sys.argv[1], EncoderSettings.model_validate_json(sys.argv[2]), Path(sys.argv[3]))
