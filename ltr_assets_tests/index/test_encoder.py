import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.errors import InputError
from ltr_assets.index.encoder.embedding import load_encoder, prepare_encoder
from ltr_assets.index.encoder.runtime import Manifest, OnnxModel

DEFAULT = EncoderSettings().model
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5 = "intfloat/e5-small-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
TEXTS = [
    "Do I need a transit visa for Heathrow?",
    "sourdough starter smells of acetone",
    "ß",
    "  Wie spät fährt der letzte Zug?\t東京駅まで ",
    "Boundary layers thicken along a flat plate. " * 25 + "Kittens sleep for most of the day. " * 70,
]


def prepared(folder, **settings):
    folder.mkdir(exist_ok=True)
    prepare_encoder(EncoderSettings(**settings), folder)
    return load_encoder(folder)


def cosines(encoder, model, texts, kind):
    from sentence_transformers import SentenceTransformer

    expected = getattr(SentenceTransformer(model, device="cpu"), f"encode_{kind}")(texts, normalize_embeddings=True)
    return np.sum(encoder.encode(texts, kind) * expected, axis=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    prepare_encoder(EncoderSettings(engine="onnx"), folder)
    return folder


@pytest.fixture(scope="module")
def encoder(folder):
    return load_encoder(folder)


def test_the_default_model_runs_in_int8_close_to_sentence_transformers(encoder):
    assert (encoder.engine, encoder.dimension) == ("ONNX Runtime int8", 384)
    assert cosines(encoder, DEFAULT, TEXTS, "document").min() > 0.99


@given(st.lists(st.text(st.characters(), max_size=60), max_size=6))
def test_a_vector_has_unit_length_and_the_same_bits_in_any_batch(encoder, texts):
    together = encoder.encode(texts, "document")
    assert (together.shape, together.dtype) == ((len(texts), 384), np.float32)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    for text, vector in zip(texts, together, strict=True):
        assert np.array_equal(encoder.encode([text], "document")[0], vector)


def test_threads_that_share_an_encoder_get_their_own_rows(encoder):
    texts = [f"{'very ' * (number % 9)}old road {number}" for number in range(70)]
    alone = np.vstack([encoder.encode([text], "query") for text in texts])
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda start: encoder.encode(texts[start:], "query"), range(4))
    assert all(np.array_equal(result, alone[start:]) for start, result in enumerate(results))


def test_half_a_surrogate_pair_is_read_as_a_question_mark(encoder):
    assert np.array_equal(*encoder.encode(["why\ud83d", "why?"], "query"))


@pytest.mark.parametrize("text", ["one two three " * 5000, " " * 50_000 + "late words", "長" * 9000], ids=len)
def test_cutting_a_long_text_changes_no_token(folder, text):
    whole = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    assert OnnxModel(folder, Manifest.read(folder)).tokenize(None, text).ids == whole


def test_a_known_model_is_prepared_and_run_without_torch_or_the_hub(folder, encoder, tmp_path):
    script = (
        "import pathlib, subprocess, sys; subprocess.run = None\n"
        "from ltr_assets.index.encoder.embedding import *\n"
        "folder = pathlib.Path(sys.argv[1]); prepare_encoder(EncoderSettings(engine='onnx'), folder)\n"
        "encoder = load_encoder(folder); encoder.encode(['a'], 'query')\n"
        "print(encoder.identity, *{'torch', 'transformers', 'huggingface_hub', 'onnx'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert output.split() == [encoder.identity]


def test_the_folder_is_small_and_names_no_local_path(folder):
    assert {file.name for file in folder.iterdir()} == {"encoder.json", "model.onnx", "tokenizer.json"}
    graph = (folder / "model.onnx").read_bytes()
    assert len(graph) < 25e6
    assert b"site-packages" not in graph


@pytest.mark.slow
@pytest.mark.parametrize("model", [DEFAULT, MULTILINGUAL, E5, MPNET])
def test_models_agree_with_sentence_transformers_on_real_text(model, real_data, tmp_path):
    papers = pd.read_csv(real_data / "vispub" / "documents.csv").dropna(subset="text")
    encoder = prepared(tmp_path, model=model, engine="onnx")
    found = cosines(encoder, model, [*TEXTS, *papers.title[:60], *papers.text[:6]], "document")
    print(model, encoder.engine, f"least {found.min():.4f}, mean {found.mean():.4f}")
    assert encoder.engine.startswith("ONNX Runtime")
    assert found.min() > 0.98
    assert found.mean() > 0.995


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("valgrind"), reason="Valgrind stands in for a processor without VNNI")
def test_a_processor_without_vnni_gives_the_same_vector(folder, encoder):
    script = (
        "import pathlib, sys; from ltr_assets.index.encoder.embedding import load_encoder\n"
        "print(*load_encoder(pathlib.Path(sys.argv[1])).encode(sys.argv[2:], 'query')[0])"
    )
    output = subprocess.check_output(["valgrind", "-q", "--tool=none", sys.executable, "-c", script, folder, TEXTS[0]])
    assert np.array(output.split(), dtype=float) @ encoder.encode(TEXTS[:1], "query")[0] > 0.999


def save_variant(folder, pooling):
    """The default model with another pooling, a projection, prompts and a short length limit."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling

    torch.manual_seed(0)
    modules = [SentenceTransformer(DEFAULT)[0], Pooling(384, **pooling), Dense(384, 64)]
    model = SentenceTransformer(modules=modules, prompts={"query": "question: ", "document": "an answer: "})
    model.max_seq_length = 24
    model.save(str(folder), create_model_card=False)
    return str(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pooling", "engine"),
    [
        ({"pooling_mode": "cls"}, "ONNX Runtime fp32"),
        (
            {"pooling_mode": "mean", "include_prompt": False},
            "sentence-transformers (not exported: the graph does not match the model)",
        ),
    ],
)
def test_pooling_prompts_and_length_limit_are_the_models_own(pooling, engine, tmp_path, monkeypatch):
    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "cache"))
    model = save_variant(tmp_path / "model", pooling)
    encoder = prepared(tmp_path / "encoder", model=model, precision="fp32")
    assert (encoder.engine, encoder.dimension) == (engine, 64)
    assert cosines(encoder, model, TEXTS, "query").min() > 0.99999
    assert cosines(encoder, model, TEXTS, "document").min() > 0.99999
    assert not np.allclose(encoder.encode(TEXTS, "query"), encoder.encode(TEXTS, "document"), atol=1e-3)
    assert encoder.encode([], "query").shape == (0, 64)
    assert {file.suffix for file in (tmp_path / "encoder").rglob("*")} <= {"", ".json", ".onnx", ".safetensors"}
    if engine.startswith("sentence-transformers"):
        with pytest.raises(InputError, match=r'not exported: .* Set encoder.engine to "auto"'):
            prepared(tmp_path / "strict", model=model, precision="fp32", engine="onnx")


@pytest.mark.slow
def test_a_model_that_int8_distorts_stays_in_fp32(encoder, tmp_path, monkeypatch):
    from ltr_assets.index.encoder import export as encoder_export

    monkeypatch.setattr(encoder_export, "LEAST_INT8_AGREEMENT", 0.9999)
    encoder_export.prepare("embedding", EncoderSettings(), tmp_path)
    exact = load_encoder(tmp_path)
    assert exact.engine == "ONNX Runtime fp32 (int8 is too lossy for this model)"
    assert exact.identity != encoder.identity
    assert cosines(exact, DEFAULT, TEXTS, "query").min() > 0.99999


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["onnx", "sentence-transformers"])
def test_a_dot_product_model_ranks_by_dot_product_under_its_prompts(engine, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "cache"))
    without_normalising = list(SentenceTransformer(DEFAULT))[:2]
    model = SentenceTransformer(modules=without_normalising, prompts={"passage": "answer: "}, similarity_fn_name="dot")
    model.save(str(tmp_path / "model"), create_model_card=False)
    settings = {"model": str(tmp_path / "model"), "query_prompt": "ask: ", "engine": engine, "precision": "fp32"}
    encoder = prepared(tmp_path / "encoder", **settings)
    expected = model.similarity(model.encode(TEXTS[:1], prompt="ask: "), model.encode(TEXTS, prompt_name="passage"))[0]
    found = encoder.encode(TEXTS, "document") @ encoder.encode(TEXTS[:1], "query")[0]
    np.testing.assert_allclose(found / found[0], expected / expected[0], atol=1e-4)
