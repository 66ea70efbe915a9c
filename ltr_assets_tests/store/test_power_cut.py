"""What a power cut can leave: files that are empty or cut short."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from ltr_assets.config import Settings
from ltr_assets.files import write_json
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.store.datasets import Dataset, find_dataset, known_datasets
from ltr_assets.store.live import POINTER, live_bundle, read_models
from ltr_assets.store.notices import Notice, read_notices, save_notice
from ltr_assets.store.runs import damaged_bundle, read_runs, save_run, standing_result
from ltr_assets.store.versions import LiveModelChanged, admit, roll_back
from ltr_assets_tests.store.test_versions import SHOP, finish_run, finish_runs


def test_a_file_reaches_the_disk_before_its_name_and_a_bundle_before_the_pointer(monkeypatch):
    synced, fsync = {}, os.fsync
    pointer = SHOP.state / POINTER
    monkeypatch.setattr(
        os, "fsync", lambda handle: synced.setdefault(os.fstat(handle).st_ino, pointer.exists()) or fsync(handle)
    )
    finish_run(1)
    assert [synced[path.stat().st_ino] for path in (pointer, live_bundle(SHOP) / "model.txt")] == [False, False]


def test_empty_files_of_one_data_set_break_no_command(tmp_path):
    for name in ("shop", "other"):
        Dataset(name, tmp_path).register()
    finish_runs(2)
    save_notice(SHOP, Notice("run3", "mlruns"))
    for name in ("dataset.json", "runs/run2.json", "endings/run3.json"):
        (SHOP.state / name).write_text("")
    assert [one.name for one in known_datasets()] == ["other", "shop"] and live_bundle(find_dataset("shop"))
    assert [run.run_id for run in read_runs(SHOP)] == ["run1"]
    assert [(notice.run_id, notice.outcome) for notice in read_notices(SHOP)] == [("run3", "killed")]
    Dataset("shop", tmp_path).register()
    assert find_dataset("shop").source == tmp_path


@stage()
def table(build: Build, folder: Path) -> Result:
    write_json(folder / "rows.json", [1, 2, 3])
    return Result()


@pytest.mark.parametrize("emptied", ["{}/rows.json", "{}.json"])
def test_a_stage_whose_file_is_empty_is_made_again(emptied, monkeypatch):
    monkeypatch.setattr("ltr_assets.pipeline.stage.code_version", lambda _: "same")
    folder = Build(SHOP, Settings()).folder(table)
    Path(emptied.format(folder)).write_text("")
    builds = [Build(SHOP, Settings()) for _ in range(2)]
    assert [(build.folder(table), build.made) for build in builds] == [(folder, {"table"}), (folder, set())]
    assert (folder / "rows.json").read_text() == "[1, 2, 3]"


def test_a_damaged_live_bundle_is_not_unchanged():
    finish_runs(1)
    assert standing_result(SHOP, "input1").status == "unchanged" and not damaged_bundle(SHOP)
    (live_bundle(SHOP) / "model.txt").write_text("")
    assert standing_result(SHOP, "input1") is None and damaged_bundle(SHOP)


@pytest.mark.parametrize("change", [roll_back, lambda shop: (shop.state / POINTER).unlink()])
def test_a_verdict_holds_only_for_the_live_model_that_it_was_reached_against(change):
    finish_runs(2)
    record = replace(finish_run(3, "rejected"), compared_with=read_models(SHOP).stamp)
    save_run(SHOP, record)
    assert standing_result(SHOP, "input3") == record
    change(SHOP)
    assert standing_result(SHOP, "input3") is None
    with pytest.raises(LiveModelChanged):
        admit(SHOP, replace(record, status="promoted"), "id")
