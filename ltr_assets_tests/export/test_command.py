"""From a user's table to the engine's file."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from ltr_assets import Ranker
from ltr_assets.cli.export import command
from ltr_assets.errors import BundleError, InputError
from ltr_assets.export import TARGETS, export_model
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import Bundle
from ltr_assets_tests.export.engines import ENGINES
from ltr_assets_tests.learners.samples import feature_rows
from ltr_assets_tests.support import build_of, imported_by, ltr, synthetic_tables, write_dataset

TABLE = feature_rows().rename(columns={"good": "bm25(title)", "bad": "Price (€)", "gappy": "stats.rating"})
RENAME = {"Price (€)": "attribute(price)"}


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(folder / "home"))
        dataset = write_dataset(folder / "my shop", features=TABLE)
        return {n: build_of(dataset, model={"learner": n}).folder(lambdamart_model) for n in ("lambdarank", "neural")}


@pytest.fixture
def bundle(bundles):
    return bundles["lambdarank"]


@pytest.mark.parametrize("target", TARGETS)
def test_the_file_scores_the_users_own_columns_as_the_ranker_does(bundle, target, tmp_path):
    out = tmp_path / "new folder" / "model.json"
    arguments = ["--to", target, "--dataset", str(bundle), "--rename", "Price (€)=attribute(price)", "-o", str(out)]
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert "must supply: bm25(title), attribute(price), wavy, stats.rating" in result.stderr
    features = TABLE.drop(columns=["query_id", "doc_id"]).rename(columns=RENAME)
    difference = ENGINES[target](json.loads(out.read_text()), features) - Ranker.load(bundle).score_rows(TABLE)
    np.testing.assert_allclose(difference, export_model(bundle, target, rename=RENAME).offset, atol=5e-5, rtol=0)


def test_exporting_does_not_wait_for_lightgbm(bundle):
    imported = imported_by("-m", "ltr_assets", "export", "--to", "solr", "--dataset", bundle)
    assert "ltr_assets.export.forest" in imported and "lightgbm" not in imported


def test_standard_output_is_the_json_alone(bundle):
    result = ltr("export", "--to", "solr", "--dataset", bundle)
    content = json.loads(result.stdout)
    assert content["name"] == f"ltr_my_shop_{Bundle.open(bundle).id[:8]}"
    assert {"name": "Price (€)"} in content["features"]


def test_a_text_model_is_refused_naming_its_features_and_the_way_on(tmp_path):
    bundle = build_of(write_dataset(tmp_path / "texts", **synthetic_tables(20))).folder(lambdamart_model)
    result = ltr("export", "--to", "opensearch", "--dataset", bundle, "-o", tmp_path / "model.json")
    assert result.returncode == 2
    assert all(feature in result.stderr for feature in Bundle.open(bundle).about["features"])
    assert "log its own features" in result.stderr
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize(
    ("learner", "target", "rename", "message"),
    [
        ("neural", "solr", {}, "not made of trees"),
        ("lambdarank", "sorl", {}, "Did you mean 'solr'"),
        ("lambdarank", "vespa", {}, r"cannot read 'Price \(€\)'.*--rename"),
        ("lambdarank", "vespa", {"Price (€)": "price - tax"}, "cannot read 'price - tax'"),
        ("lambdarank", "solr", {"wavey": "x"}, "Did you mean 'wavy'"),
        ("lambdarank", "solr", {"wavy": "noise"}, "Two columns would be named 'noise'"),
    ],
)
def test_refusals_name_the_remedy(bundles, learner, target, rename, message):
    with pytest.raises(InputError, match=message):
        export_model(bundles[learner], target, rename=rename)


def test_a_rename_needs_two_names():
    result = CliRunner().invoke(command, ["--to", "solr", "--rename", "wavy"])
    assert (result.exit_code, "needs two names" in result.stderr) == (2, True)


def test_a_model_file_cut_in_half_is_not_loaded(bundle, tmp_path):
    model = shutil.copytree(bundle, tmp_path / "copy") / "lambdamart_model.txt"
    model.write_bytes(model.read_bytes()[: model.stat().st_size // 2])
    with pytest.raises(BundleError, match="checksum"):
        export_model(model.parent, "solr")
