"""The faults that are cheap enough for the default suite. `test_faults.py` has the slow ones."""

import signal

import pytest

from ltr_assets import Ranker, run
from ltr_assets.defs.instance import open_instance
from ltr_assets.store.datasets import find_dataset
from ltr_assets.store.notices import read_notices
from ltr_assets_tests.forked_runs import cut_power, exit_code, fill_disk, kill, start_run
from ltr_assets_tests.operations import champion, live_version, mlflow_runs, small_dataset, wait_for
from ltr_assets_tests.released import unpack_home

PHASES = ("raw_corpus", "embeddings", "feature_tables", "lambdamart_model", "evaluation_report")


@pytest.fixture
def answer(home, webhook, monkeypatch):
    """Gives the data set `shop` two versions and a change to train on. Call it for the live model's ranking."""
    request = unpack_home(home)["shop"][-1]["requests"][0]
    with (home / "shop" / "judgments.csv").open("a") as judgments:
        judgments.write("q0,d179,0\n")
    monkeypatch.setenv("LTR_WEBHOOK", webhook.url)
    return lambda: Ranker.load("shop").rank_query(**request)


def new_statuses():
    return [one.info.status for one in mlflow_runs("shop")[2:]]


def test_a_kill_in_each_phase(home, answer, webhook):
    before, dataset = answer(), find_dataset("shop")
    for phase in PHASES:
        assert exit_code(start_run(dataset.source, cut_power, at=f"/state/shop/{phase}/")) == -signal.SIGKILL
        assert list(dataset.state.glob(f"{phase}/.partial-*")) and answer() == before

    # This time the watchdog survives, and reports the kill with no further command.
    assert exit_code(start_run(dataset.source, kill, at="/live.json")) == -signal.SIGKILL
    wait_for(lambda: not read_notices(dataset), 60)
    kills = len(PHASES) + 1
    assert new_statuses() == ["KILLED"] * kills and answer() == before
    assert [body["status"] for body in webhook.posts] == ["killed"] * kills

    assert run(dataset.source)["status"] == "promoted" and answer() != before
    assert new_statuses()[kills:] == ["FINISHED"] and not list(dataset.state.glob("*/.partial-*"))
    with open_instance() as instance:
        last, *killed = [one.status.value for one in instance.get_runs()]
    # A kill in one of the first three phases can come before Dagster knows of the run.
    assert last == "SUCCESS" and set(killed) == {"FAILURE"} and kills - 3 <= len(killed) <= kills


def test_a_disk_that_fills_during_a_run(home, answer, webhook):
    before = answer()
    assert exit_code(start_run(home / "shop", fill_disk, at="/state/shop/feature_tables/")) == 1
    assert answer() == before and [body["status"] for body in webhook.posts] == ["failed"]
    assert run(home / "shop")["status"] == "promoted"
    assert new_statuses() == ["FAILED", "FINISHED"] and len(webhook.posts) == 1


def test_runs_at_once_on_a_new_store(tmp_path):
    shop, other = small_dataset(tmp_path / "shop"), small_dataset(tmp_path / "other", seed=1)
    processes = [start_run(folder) for folder in (shop, shop, other)]
    assert [exit_code(process) for process in processes] == [0, 0, 0]
    for name in ("shop", "other"):
        # The second run of `shop` waited, and found nothing to do.
        assert [one.info.status for one in mlflow_runs(name)] == ["FINISHED"]
        assert champion(name).tags["bundle_id"] == live_version(name).bundle_id
