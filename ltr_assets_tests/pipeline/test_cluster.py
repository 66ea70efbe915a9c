import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd
import pytest

from ltr_assets.errors import InputError, LtrError
from ltr_assets.pipeline import cluster
from ltr_assets.pipeline.cluster import map_on_cluster
from ltr_assets.pipeline.evaluation import evaluation_report
from ltr_assets.pipeline.features import feature_tables
from ltr_assets.pipeline.progress import Progress
from ltr_assets.store.runs import TEST_SCORES
from ltr_assets_tests.pipeline.small_shop import write_small_shop
from ltr_assets_tests.support import build_of

distributed = pytest.importorskip("distributed")


class Cluster:
    """A scheduler and workers as `dask scheduler` and `dask worker` start them, on loopback."""

    def __init__(self, folder, workers):
        self._folder, self._started = folder, ExitStack()
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port=0", f"--scheduler-file={file}")
        for _ in range(600):
            if file.exists() and file.read_text().endswith("}"):
                break
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]
        self.workers = [self._start("worker", self.address, "--nthreads=1", "--no-nanny") for _ in range(workers)]
        if workers:
            with distributed.Client(self.address, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=60)

    def _start(self, *arguments):
        options = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *options]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        process = self._started.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
        self._started.callback(process.kill)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._started.close()


class KillsAWorker(Progress):
    def __init__(self, worker):
        self.worker = worker

    def track(self, items, total, description):
        for item in items:
            if description == "train features":
                self.worker.kill()
            yield item


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask"), 2) as started:
        yield started


def scores_of(build):
    return pd.read_parquet(build.folder(evaluation_report) / TEST_SCORES)


def test_results_come_in_order_from_the_workers_and_few_are_in_flight(two_workers, tmp_path):
    def work(shard):
        (tmp_path / f"shard-{shard}").touch()
        return shard, os.getpid()

    results = map_on_cluster(two_workers.address, [tmp_path], work, range(40))
    first = next(results)
    time.sleep(0.5)
    assert len(list(tmp_path.glob("shard-*"))) <= 2 * cluster.SHARDS_A_THREAD
    shards, places = zip(first, *results, strict=True)
    assert shards == tuple(range(40))
    assert set(places) == {worker.pid for worker in two_workers.workers}


def test_a_worker_that_cannot_see_the_folders_or_runs_other_code_is_named(two_workers, tmp_path, monkeypatch):
    with pytest.raises(LtrError, match=r"cannot see .*elsewhere.*Mount LTR_HOME"):
        list(map_on_cluster(two_workers.address, [tmp_path / "elsewhere"], abs, [1]))
    monkeypatch.setattr(cluster, "code_fingerprint", lambda: "newer")
    with pytest.raises(LtrError, match="other versions"):
        list(map_on_cluster(two_workers.address, [], abs, [1]))


def test_a_custom_features_error_comes_through(two_workers, tmp_path):
    folder = write_small_shop(tmp_path / "shop")
    (folder / "mine.py").write_text(
        f"import os\ndef odd(query, documents):\n    return [1 / (os.getpid() == {os.getpid()})] * len(documents)"
    )
    build = build_of(folder, cluster={"scheduler": two_workers.address}, features={"custom": ["mine.py:odd"]})
    with pytest.raises(InputError, match=r"'odd' failed.*ZeroDivisionError"):
        build.folder(feature_tables)


def test_scores_equal_a_local_runs_also_when_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr("ltr_assets.pipeline.candidate_sources.text.QUERIES_A_SHARD", 3)
    folder = write_small_shop(tmp_path / "shop")
    local = scores_of(build_of(folder))
    monkeypatch.setenv("LTR_HOME", str(tmp_path / "another home"))
    with Cluster(tmp_path, 2) as started:
        build = build_of(folder, cluster={"scheduler": started.address})
        build.progress = KillsAWorker(started.workers[0])
        assert scores_of(build).equals(local)
        assert [worker.poll() is None for worker in started.workers] == [False, True]


def test_no_scheduler_and_no_address(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(LtrError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1"):
            list(map_on_cluster(f"tcp://127.0.0.1:{unheard.getsockname()[1]}", [], abs, [1]))
    with pytest.raises(InputError, match="is no address"):
        list(map_on_cluster("nonsense://127.0.0.1", [], abs, [1]))


@pytest.mark.slow
def test_losing_every_worker_or_the_scheduler_ends_the_run_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_WAIT_SECONDS", 0.5)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    for victim, message in (("worker", "has had no workers"), ("scheduler", "was lost")):
        (tmp_path / victim).mkdir()
        with Cluster(tmp_path / victim, 1) as started:
            results = map_on_cluster(started.address, [], time.sleep, [0.2] * 50)
            next(results)
            (started.workers[0] if victim == "worker" else started.scheduler).kill()
            with pytest.raises(LtrError, match=message):
                list(results)
