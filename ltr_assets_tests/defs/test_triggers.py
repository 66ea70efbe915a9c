import os
import time

import dagster as dg
import pytest

from ltr_assets import build_definitions
from ltr_assets.defs.instance import open_instance
from ltr_assets.defs.triggers import WEEKLY, check_cron
from ltr_assets.errors import InputError
from ltr_assets.store.datasets import open_dataset
from ltr_assets.store.fingerprints import run_fingerprint
from ltr_assets.store.retraining import remember_retraining
from ltr_assets.store.runs import RunRecord, save_run
from ltr_assets_tests.operations import small_dataset


def schedule_of(folder):
    definitions = build_definitions(folder)
    dg.Definitions.validate_loadable(definitions)
    return definitions.resolve_schedule_def("retrain_shop_schedule")


def described(schedule):
    return schedule.cron_schedule, schedule.execution_timezone, schedule.default_status.value


def tick(folder):
    return schedule_of(folder).evaluate_tick(dg.build_schedule_context())


def test_only_a_schedule_that_the_user_wrote_starts_running(tmp_path):
    assert described(schedule_of(small_dataset(tmp_path / "shop"))) == (WEEKLY, "UTC", "STOPPED")
    folder = small_dataset(tmp_path / "shop", '[retraining]\ncron = "5 4 * * *"\ntimezone = "Asia/Tokyo"')
    assert described(schedule_of(folder)) == ("5 4 * * *", "Asia/Tokyo", "RUNNING")


@pytest.mark.parametrize("broken", ["[retraining", '[retraining]\ncron = "daily"', "[retraining]\ncorn = 1"])
def test_broken_settings_keep_the_schedule_and_get_a_run_that_reports_them(tmp_path, broken):
    folder = small_dataset(tmp_path / "shop", '[retraining]\ncron = "5 4 * * *"')
    remember_retraining(open_dataset(folder))
    (folder / "ltr.toml").write_text(broken)
    assert described(schedule_of(folder)) == ("5 4 * * *", "UTC", "RUNNING")
    assert len(tick(folder).run_requests) == 1


def test_a_cron_out_of_range_fails_the_run_not_the_code_location(tmp_path):
    folder = small_dataset(tmp_path / "shop", '[retraining]\ncron = "61 4 * * *"')
    assert described(schedule_of(folder)) == (WEEKLY, "UTC", "RUNNING")
    with pytest.raises(InputError, match="61 4"):
        check_cron(open_dataset(folder), "61 4 * * *")


def test_a_tick_with_nothing_new_is_skipped_with_its_reason(tmp_path):
    dataset = open_dataset(small_dataset(tmp_path / "shop"))
    fingerprint = run_fingerprint(dataset, dataset.settings())
    save_run(dataset, RunRecord("abc", None, "", fingerprint, "rejected", "Too little.", {}, {}))
    assert tick(dataset.source).skip_message == "Nothing has changed since run abc, which was rejected. Too little."
    small_dataset(dataset.source, "[gate]\nmin_gain = 0.1")
    assert len(tick(dataset.source).run_requests) == 1


def test_the_sensor_waits_for_files_to_rest_and_asks_once(tmp_path, monkeypatch):
    folder = small_dataset(tmp_path / "shop", "[retraining]\nwatch = true")
    sensor = build_definitions(folder).resolve_sensor_def("retrain_shop_sensor")
    assert sensor.default_status.value == "RUNNING"
    clock, cursor = time.time(), None

    def asks_after(seconds):
        nonlocal clock, cursor
        clock += seconds
        monkeypatch.setattr("ltr_assets.defs.triggers.time", type("Clock", (), {"time": lambda: clock}))
        result = sensor.evaluate_tick(dg.build_sensor_context(cursor=cursor))
        cursor = result.cursor
        return bool(result.run_requests)

    for _ in range(3):
        with (folder / "features.csv").open("a") as file:
            file.write("0.1,")
        os.utime(folder / "features.csv", (0, 0))  # as a copy that keeps the times does
        assert not asks_after(100)
    assert [asks_after(30), asks_after(31), asks_after(1000)] == [False, True, False]


def test_a_tick_is_skipped_while_the_same_run_is_in_progress_but_not_once_that_was_killed(tmp_path):
    dataset, instance = open_dataset(small_dataset(tmp_path / "shop")), open_instance()
    schedule = schedule_of(dataset.source)
    [request] = schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests
    instance.add_run(dg.DagsterRun("retrain_shop", tags=request.tags, status=dg.DagsterRunStatus.STARTED))
    with dataset.locked():
        assert "in progress" in schedule.evaluate_tick(dg.build_schedule_context(instance)).skip_message
    assert schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests
