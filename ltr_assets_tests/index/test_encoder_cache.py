"""The store's own rules, with the slow export replaced by a small file."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import pytest

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.errors import InputError
from ltr_assets.files import write_json
from ltr_assets.index.encoder import cache as encoder_cache
from ltr_assets.index.encoder import failed_export
from ltr_assets.index.encoder.embedding import prepare_encoder
from ltr_assets.index.encoder.runtime import Manifest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def exports(monkeypatch):
    asked = []

    def export(task, settings, folder):
        asked.append(settings)
        folder.mkdir()
        (folder / "model.onnx").write_text(settings.precision)
        manifest = Manifest(settings.model, dimension=1, precision=settings.precision)
        manifest = replace(manifest, identity=encoder_cache.model_identity(folder, manifest))
        write_json(folder / "encoder.json", asdict(manifest))

    monkeypatch.setattr(encoder_cache, "_export", export)
    return asked


def test_a_model_is_exported_once_for_each_precision_however_many_ask(exports, tmp_path):
    def prepare(number):
        prepare_encoder(EncoderSettings(precision=("int8", "fp32")[number % 2]), tmp_path / str(number))
        return (tmp_path / str(number) / "model.onnx").read_text()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(prepare, range(6))) == ["int8", "fp32"] * 3
    assert len(exports) == 2


def test_a_local_model_is_exported_again_when_its_files_change(exports, tmp_path):
    model = tmp_path / "model"
    model.mkdir()
    counts = []
    for name, content in [("weights", "a"), ("weights", "a"), (".gitattributes", "b"), ("weights", "b")]:
        (model / name).write_text(content)
        prepare_encoder(EncoderSettings(model=str(model)), tmp_path / "encoder")
        counts.append(len(exports))
    assert counts == [1, 1, 1, 2]


def test_a_failed_export_is_tried_again_after_an_upgrade(exports, tmp_path, monkeypatch):
    succeed, failures = encoder_cache._export, []

    def fail(task, settings, folder):
        failures.append(folder.mkdir())
        manifest = Manifest(settings.model, dimension=1, note="not exported: opset 23 is unknown")
        manifest = replace(manifest, identity=encoder_cache.model_identity(folder, manifest))
        write_json(folder / "encoder.json", asdict(manifest))

    def precision_with(onnx, export):
        monkeypatch.setattr(failed_export, "_versions", lambda: onnx)
        monkeypatch.setattr(encoder_cache, "_export", export)
        prepare_encoder(EncoderSettings(), tmp_path / "encoder")
        return Manifest.read(tmp_path / "encoder").precision

    steps = [("1.17", fail), ("1.17", fail), ("1.18", succeed), ("1.19", succeed)]
    assert [precision_with(*step) for step in steps] == [None, None, "int8", "int8"]
    assert len(failures) == len(exports) == 1


@pytest.mark.parametrize("name", ["model.onnx", "encoder.json"])
def test_a_damaged_export_is_made_again(exports, cache, tmp_path, name):
    prepare_encoder(EncoderSettings(), tmp_path / "first")
    next(cache.rglob(name)).write_text("")
    prepare_encoder(EncoderSettings(), tmp_path / "second")
    assert len(exports) == 2
    assert (tmp_path / "second" / name).read_text() == (tmp_path / "first" / name).read_text() != ""


@pytest.mark.parametrize(("engine", "used"), [("auto", "sentence-transformers"), ("onnx", "onnx")])
def test_a_gpu_keeps_sentence_transformers_unless_onnx_is_asked_for(exports, tmp_path, monkeypatch, engine, used):
    monkeypatch.setattr(encoder_cache, "_has_gpu", lambda: True)
    prepare_encoder(EncoderSettings(engine=engine), tmp_path / "encoder")
    assert exports[0].engine == used


def test_an_unknown_model_is_bad_input_and_leaves_nothing(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(InputError, match=r"^Cannot load the embedding model 'no-such/model'.*a folder that holds one"):
        prepare_encoder(EncoderSettings(model="no-such/model"), tmp_path / "encoder")
    assert not [path for path in (cache / "models").iterdir() if path.is_dir()]
