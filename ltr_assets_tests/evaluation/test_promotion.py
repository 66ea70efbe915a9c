"""Which passing model goes live, over several runs."""

import json

import numpy as np

from ltr_assets.pipeline.evaluation import evaluation_summary, figures
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.store.live import read_models
from ltr_assets.store.runs import RunRecord
from ltr_assets.store.versions import admit
from ltr_assets_tests.evaluation.shops import bestseller_shop, write_shop
from ltr_assets_tests.operations import feature_rows, live_version, small_dataset
from ltr_assets_tests.support import LENIENT, build_of, ltr, write_dataset


def decided(build):
    """The evaluation, and the record of a run that got this far; None if the model was rejected."""
    summary = evaluation_summary(build)
    folders = {"lambdamart_model": build.folder(lambdamart_model).relative_to(build.dataset.state).as_posix()}
    record = RunRecord("", None, "", "", "promoted", "", figures(summary), folders)
    return summary, admit(build.dataset, record, summary["bundle_id"]) if summary["verdict"]["passed"] else None


def test_small_losses_do_not_add_up(tmp_path):
    rows = feature_rows(400, noise=0).assign(split=np.repeat(["train", "validation", "test"], [1600, 400, 6000]))
    gate, reached = LENIENT["gate"] | {"max_champion_loss": 0.02}, []
    for bias in (0, 0.2, 0.3, 0.38, 0.45):
        # The training grades drift away from those of the test queries, a little with each export.
        worth = rows[["bm25", "a", "b", "c"]] @ [1, 1, 1 + bias, 1 - bias]
        drifted = rows.assign(
            relevance=rows["relevance"].where(rows["split"] == "test", np.digitize(worth, [1.5, 2.5, 3.5]))
        )
        summary, record = decided(build_of(write_dataset(tmp_path / "shop", features=drifted), gate=gate))
        if not record:
            break
        reached.append(summary["comparison"]["model"])
    assert list(summary["verdict"]["failures"]) == ["best"]
    assert len(reached) > 1 and reached[-1] >= 0.98 * max(reached)


def test_vectors_of_a_new_embedding_model_wait_for_promote(tmp_path):
    documents, queries, judgments = bestseller_shop()
    folder = write_shop(tmp_path / "shop", documents, queries[:48], judgments[:192])
    assert decided(build := build_of(folder, **LENIENT))[1].status == "promoted"
    for path in folder.glob("*.npy"):
        np.save(path, np.load(path)[:, ::-1])
    _, record = decided(build_of(folder, **LENIENT))
    assert (record.status, record.figures["held"], read_models(build.dataset).live) == ("held", "new_vectors", 1)


def test_no_promote_leaves_a_passing_version_for_promote(tmp_path):
    folder = small_dataset(tmp_path / "shop")
    finished = ltr("run", folder, "--no-promote", "--json")
    outcome = json.loads(finished.stdout)
    assert (finished.returncode, outcome["status"], outcome["paths"]["live_model"]) == (0, "held", None)
    assert ltr("promote").returncode == 0
    assert live_version("shop").number == 1
