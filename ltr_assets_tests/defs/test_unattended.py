"""Retraining that nobody watches: under the real daemon, and over eight rounds of growing data."""

import os
import subprocess
import sys
from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd
import pytest

from ltr_assets import Ranker, build_definitions
from ltr_assets.defs.instance import dagster_home, open_instance
from ltr_assets.store.datasets import find_dataset, open_dataset
from ltr_assets.store.live import live_bundle, read_models
from ltr_assets_tests.conftest import REPOSITORY
from ltr_assets_tests.operations import champion, live_version, mlflow_runs, small_dataset, wait_for
from ltr_assets_tests.support import write_dataset

pytestmark = pytest.mark.slow

RANDOM_LABELS, CUT_FILE = 4, 6


def test_the_daemon_retrains_on_a_change_and_on_the_schedule(tmp_path, webhook):
    timed = small_dataset(
        tmp_path / "timed", f'{webhook.toml}cron = "* * * * *"\nquiet_seconds = 1\n[gate]\nmin_gain = 50'
    )
    watched = small_dataset(tmp_path / "watched", f"{webhook.toml}watch = true\nquiet_seconds = 2")
    for folder in (timed, watched):
        open_dataset(folder).register()
    command = [Path(sys.executable).with_name("dagster-daemon"), "run", "-w", REPOSITORY / "workspace.yaml"]
    environment = os.environ | {"DAGSTER_HOME": str(dagster_home())}

    def skip_reasons(name):
        states = [state for state in instance.all_instigator_state() if state.instigator_name == name]
        ticks = [tick for one in states for tick in instance.get_ticks(one.instigator_origin_id, one.selector_id)]
        return " ".join(tick.skip_reason or "" for tick in ticks)

    def finished(name):
        runs = instance.get_runs(dg.RunsFilter(job_name=f"retrain_{name}"), ascending=True)
        return [one.status.value for one in runs if one.is_finished]

    with open_instance() as instance, subprocess.Popen(command, env=environment, cwd=tmp_path) as daemon:
        try:
            assert wait_for(lambda: finished("watched")) == ["SUCCESS"]
            (watched / "ltr.toml").write_text("[retraining")
            wait_for(lambda: finished("watched") == ["SUCCESS", "FAILURE"])
            wait_for(lambda: "which was rejected" in skip_reasons("retrain_timed_schedule"))
        finally:
            daemon.terminate()
        assert "may still be being written" in skip_reasons("retrain_watched_sensor")
    assert champion("watched").tags["bundle_id"] == live_version("watched").bundle_id and not live_version("timed")
    heard = {(body["dataset"], body["status"]): body["message"] for body in webhook.posts}
    assert set(heard) == {("timed", "rejected"), ("watched", "failed")} and "TOML" in heard["watched", "failed"]


def write_round(folder, travel, number):
    queries = travel["queries"].head(round(len(travel["queries"]) * (number + 8) / 16))
    judgments = travel["judgments"][travel["judgments"]["query_id"].isin(queries["query_id"])].copy()
    if number == RANDOM_LABELS:
        training = judgments["query_id"].isin(queries["query_id"].head(int(0.7 * len(queries))))
        judgments.loc[training, "doc_id"] = np.random.default_rng(0).choice(
            travel["documents"]["doc_id"], training.sum(), replace=False
        )
    write_dataset(folder, documents=travel["documents"], queries=queries, judgments=judgments)
    if number == CUT_FILE:
        whole = (folder / "queries.csv").read_bytes()
        (folder / "queries.csv").write_bytes(whole[: whole.rindex(b',"') + 6])


def test_eight_rounds_of_growing_data(real_data, tmp_path, webhook):
    travel = {
        name: pd.read_csv(real_data / "travel" / f"{name}.csv", dtype=str, keep_default_na=False)
        for name in ("documents", "queries", "judgments")
    }
    travel["queries"] = travel["queries"].drop(columns="split").sort_values("date")
    folder = write_dataset(tmp_path / "travel", f'{webhook.toml}cron = "0 3 * * *"\nquiet_seconds = 1')
    definitions = build_definitions(folder)
    schedule, job = definitions.resolve_schedule_def("retrain_travel_schedule"), "retrain_travel"
    passed, live = {}, {}
    with open_instance() as instance:
        for number in range(1, 9):
            write_round(folder, travel, number)
            [request] = schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests
            result = definitions.resolve_job_def(job).execute_in_process(
                request.run_config, instance, raise_on_error=False, tags=request.tags
            )
            passed[number], live[number] = result.success, live_bundle(find_dataset("travel"))
            assert len(Ranker.load("travel").rank_query("transit visa for the UK")) == 10
        assert "Nothing has changed" in schedule.evaluate_tick(dg.build_schedule_context(instance)).skip_message

    tracked = dict(enumerate(mlflow_runs("travel"), 1))
    for number, one in tracked.items():
        print(number, one.data.tags["outcome"], [one.data.metrics.get(n) for n in ("gain", "gain_over_live")])
    assert len(tracked) == 8 and passed[1] and sum(passed.values()) >= 3
    assert [one.data.tags["outcome"] in ("promoted", "replaced") for one in tracked.values()] == list(passed.values())
    assert all((live[number] != live[number - 1]) == passed[number] for number in range(2, 9))
    assert (tracked[RANDOM_LABELS].data.tags["outcome"], tracked[CUT_FILE].data.tags["outcome"]) == (
        "rejected",
        "failed",
    )

    heard = {body["run_id"]: body["message"] for body in webhook.posts}
    reasons = {
        number: heard.pop(tracked[number].data.tags["dagster_run_id"]) for number in passed if not passed[number]
    }
    assert not heard and "Drift" in reasons[RANDOM_LABELS]
    assert "queries.csv" in reasons[CUT_FILE] and "quot" in reasons[CUT_FILE]

    compared = [one.data for number, one in tracked.items() if number != CUT_FILE]
    assert len({data.params["data_fingerprint"] for data in compared}) == 7
    assert all({"gain", "model_ndcg_at_10", "baseline_ndcg_at_10"} <= set(data.metrics) for data in compared)
    assert all(data.metrics["gain_over_live"] >= -0.01 for data in compared[1:] if "ltr_version" in data.tags)
    added = compared[-1].metrics["steps/raw_corpus.queries"] - compared[0].metrics["steps/raw_corpus.queries"]
    assert 0 < sum(data.metrics["steps/embeddings.newly_encoded"] for data in compared[1:]) <= added
    assert len(read_models(find_dataset("travel")).versions) == sum(passed.values())
    assert champion("travel").tags["bundle_id"] == live_version("travel").bundle_id
