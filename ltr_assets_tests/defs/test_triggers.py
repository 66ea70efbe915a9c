import os
import time
from dataclasses import replace
from types import SimpleNamespace

import dagster as dg
import pytest

from ltr_assets import build_definitions
from ltr_assets.defs.triggers import WEEKLY
from ltr_assets.errors import LtrError
from ltr_assets.pipeline.growing_logs import hold_logs_still
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.store.datasets import open_dataset
from ltr_assets.store.fingerprints import files_stamp, run_fingerprint
from ltr_assets.store.live import read_models
from ltr_assets.store.resting import wait_until_at_rest
from ltr_assets.store.retraining import remember_retraining
from ltr_assets.store.runs import RunRecord, save_run
from ltr_assets_tests.dagster_project import Project, shown
from ltr_assets_tests.operations import small_dataset
from ltr_assets_tests.support import build_of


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


@pytest.mark.parametrize("broken", ["[retraining", '[retraining]\ncron = "61 4 * * *"', "[retraining]\ncorn = 1"])
def test_broken_settings_keep_the_schedule_and_get_a_run_that_reports_them(tmp_path, broken):
    folder = small_dataset(tmp_path / "shop", '[retraining]\ncron = "5 4 * * *"')
    remember_retraining(open_dataset(folder))
    (folder / "ltr.toml").write_text(broken)
    assert described(schedule_of(folder)) == ("5 4 * * *", "UTC", "RUNNING")
    assert len(tick(folder).run_requests) == 1


def test_a_tick_with_nothing_new_is_skipped_with_its_reason(tmp_path):
    dataset = open_dataset(small_dataset(tmp_path / "shop"))
    fingerprint = run_fingerprint(dataset, dataset.settings())
    folders = {"lambdamart_model": str(build_of(dataset.source).folder(lambdamart_model).relative_to(dataset.state))}
    record = RunRecord("abc", None, "", fingerprint, "rejected", "Too little.", {}, folders)
    save_run(dataset, replace(record, compared_with=read_models(dataset).stamp))
    assert tick(dataset.source).skip_message == "Nothing has changed since run abc, which was rejected. Too little."
    small_dataset(dataset.source, "[gate]\nmin_gain = 0.1")
    assert len(tick(dataset.source).run_requests) == 1


@pytest.fixture
def clock(monkeypatch):
    """Time for the triggers and for a run that waits. `sleep` moves it on, and calls `clock.meanwhile`."""

    def sleep(seconds):
        clock.now += seconds
        clock.meanwhile()

    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now, sleep=sleep, meanwhile=lambda: None)
    for module in ("defs.triggers", "store.resting"):
        monkeypatch.setattr(f"ltr_assets.{module}.time", clock)
    return clock


@pytest.fixture
def asks_after(tmp_path, clock, instance):
    """Ticks the sensor of `shop` after so many seconds, and gives its request, if it made one."""
    folder, cursor = small_dataset(tmp_path / "shop", "[retraining]\nwatch = true"), None
    sensor = build_definitions(folder).resolve_sensor_def("retrain_shop_sensor")
    assert sensor.default_status.value == "RUNNING"

    def asks_after(seconds):
        nonlocal cursor
        clock.now += seconds
        result = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor=cursor))
        cursor = result.cursor
        return next(iter(result.run_requests), None)

    return asks_after


def append(path):
    with path.open("a") as file:
        file.write("0.1,")
    os.utime(path, (0, 0))  # as a copy that keeps the times does


@pytest.mark.slow
def test_the_sensor_waits_for_files_to_rest_and_does_not_repeat_a_refusal(tmp_path, asks_after, instance):
    for _ in range(3):
        append(tmp_path / "shop" / "features.csv")
        assert not asks_after(100)
    assert not asks_after(30)
    job = build_definitions(tmp_path / "shop").resolve_job_def("retrain_shop")
    result = job.execute_in_process(instance=instance, tags=asks_after(31).tags, raise_on_error=False)
    assert not result.success and not asks_after(100_000)


def test_the_sensor_asks_again_after_an_interrupted_run_with_growing_pauses(tmp_path, asks_after, instance):
    def ends(request, status):
        instance.add_run(dg.DagsterRun("retrain_shop", tags=request.tags, status=status))

    assert not asks_after(0)
    ends(asks_after(60), dg.DagsterRunStatus.CANCELED)
    assert not asks_after(59)
    ends(asks_after(1), dg.DagsterRunStatus.FAILURE)
    assert not asks_after(119)
    ends(asks_after(1), dg.DagsterRunStatus.STARTED)
    with open_dataset(tmp_path / "shop").locked():
        assert not asks_after(100_000)
    assert asks_after(0)  # the lock is free, so that run was killed


def test_a_scheduled_run_waits_for_an_export_that_is_being_written(tmp_path, clock, instance):
    folder, sizes = small_dataset(tmp_path / "shop", queries=10), iter([20, 30, 40])
    [request] = tick(folder).run_requests
    started = clock.now
    clock.meanwhile = lambda: (size := next(sizes, None)) and small_dataset(folder, queries=size)
    assert Project(instance, folder).materialize("raw_corpus", tags=request.tags).success
    assert shown(instance, "raw_corpus")["queries"] == 40 and clock.now - started == 3 + 60


def test_files_at_rest_need_no_wait_and_endless_writing_is_an_error(tmp_path, clock, monkeypatch):
    dataset = open_dataset(small_dataset(tmp_path / "shop"))
    rested = clock.now = time.time() + 61
    wait_until_at_rest(dataset, lambda: None)
    assert clock.now == rested
    monkeypatch.setattr("ltr_assets.store.resting.MOST_SECONDS", 100)
    clock.now, clock.meanwhile = time.time(), lambda: append(dataset.source / "features.csv")
    with pytest.raises(LtrError, match="kept changing"):
        wait_until_at_rest(dataset, lambda: None)


def test_a_tick_is_skipped_while_the_same_run_is_in_progress_but_not_once_that_was_killed(tmp_path, instance):
    dataset = open_dataset(small_dataset(tmp_path / "shop"))
    schedule = schedule_of(dataset.source)
    [request] = schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests
    instance.add_run(dg.DagsterRun("retrain_shop", tags=request.tags, status=dg.DagsterRunStatus.STARTED))
    with dataset.locked():
        assert "in progress" in schedule.evaluate_tick(dg.build_schedule_context(instance)).skip_message
    assert schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests


def test_a_growing_search_log_is_not_waited_for_and_stays_as_a_runs_first_step_saw_it(tmp_path):
    folder = small_dataset(tmp_path / "shop")
    log, dataset = folder / "clicks-20270105-abcdef.jsonl", open_dataset(folder)

    def after_a_search(run_id):
        with log.open("a") as file:
            file.write("{}\n")
        hold_logs_still(build := build_of(folder), run_id)
        return build.data_fingerprints, files_stamp(dataset), files_stamp(dataset, with_logs=True)

    first, second_step, next_run = map(after_a_search, ["a", "a", "b"])
    assert first[0] == second_step[0] != next_run[0]
    assert first[1] == next_run[1] and first[2] != second_step[2]
