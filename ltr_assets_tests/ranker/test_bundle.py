import json
import shutil
import subprocess
import sys

import pytest

from ltr_assets import Ranker
from ltr_assets.errors import BundleError, InputError
from ltr_assets.ranker.bundle import Bundle
from ltr_assets_tests.bundles import table_model, text_model, trained
from ltr_assets_tests.support import ltr

ELSEWHERE = """
import json, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError(f"{event} {arguments}")

sys.addaudithook(refuse)
from ltr_assets import Ranker
results = Ranker.load(sys.argv[1]).rank_query("tent", ["d0001", {"doc_id": "new", "title": "A tent"}])
print(json.dumps({"results": results, "modules": list(sys.modules)}))
"""


def test_a_copy_ranks_without_the_network_the_data_set_or_heavy_libraries(tmp_path):
    model = text_model()
    copy = shutil.copytree(model.folder, tmp_path / "a copy")
    before = sorted(copy.rglob("*"))
    hidden = model.home.rename(model.home.with_suffix(".gone"))
    try:
        done = subprocess.run([sys.executable, "-c", ELSEWHERE, copy], capture_output=True, text=True)
    finally:
        hidden.rename(model.home)
    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    assert outcome["results"] == model.ranker.rank_query("tent", ["d0001", {"doc_id": "new", "title": "A tent"}])
    assert not {"torch", "transformers", "sentence_transformers", "dagster", "mlflow"} & set(outcome["modules"])
    assert sorted(copy.rglob("*")) == before


def test_a_warmed_up_ranker_outlives_its_folder(tmp_path):
    copy = shutil.copytree(text_model().folder, tmp_path / "copy")
    ranker = Ranker.load(copy)
    ranker.warm_up()
    shutil.rmtree(copy)
    assert ranker.explain("tent") == text_model().ranker.explain("tent")


def test_bundles_share_their_encoder_and_index_and_hold_no_pickle():
    first = text_model()
    second = trained(first.source, model={"rounds": 3})
    assert second.ranker.bundle.id != first.ranker.bundle.id
    names = first.ranker.bundle.about["files"]
    shared = [name for name in names if name.startswith(("encoder/", "catalogue/"))]
    assert "encoder/model.onnx" in shared
    assert all((first.folder / name).samefile(second.folder / name) for name in shared)
    assert {name.rpartition(".")[2] for name in names} <= {"json", "npy", "parquet", "onnx", "txt", "py"}


def _with_sorted_keys(content):
    return json.dumps(json.loads(content), sort_keys=True).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("lambdamart_model.txt", lambda content: content[: len(content) // 2], "lambdamart_model.txt differs"),
        ("lambdamart_model.txt", lambda content: content.replace(b"\n", b"\r\n"), "lambdamart_model.txt differs"),
        ("lambdamart_model.txt", None, "lambdamart_model.txt is missing"),
        ("manifest.json", None, "is not a bundle"),
        ("manifest.json", lambda content: content[:40], "is damaged"),
        ("manifest.json", lambda _: b"[]", "is damaged"),
        ("manifest.json", _with_sorted_keys, "checksum differs"),
        ("manifest.json", lambda _: b'{"format": 99}', "format 99.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused(tmp_path, name, damage, message):
    path = shutil.copytree(table_model().folder, tmp_path / "copy") / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(BundleError, match=message):
        Ranker.load(path.parent)


def test_the_manifest_covers_every_file():
    folder = text_model().folder
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert files == {*Bundle.open(folder).about["files"], "manifest.json"}


def test_the_command_reports_a_cut_model(tmp_path):
    path = shutil.copytree(table_model().folder, tmp_path / "copy") / "lambdamart_model.txt"
    path.write_bytes(path.read_bytes()[:500])
    done = ltr("rank", "tent", "--dataset", path.parent)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: The bundle is damaged")


def test_a_name_that_never_ran():
    with pytest.raises(InputError, match="ltr run"):
        Ranker.load("travel")
