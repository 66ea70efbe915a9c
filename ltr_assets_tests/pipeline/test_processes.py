import gc
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from filelock import FileLock

from ltr_assets.errors import InputError
from ltr_assets.pipeline import processes
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.processes import map_on_cores
from ltr_assets.pipeline.shared_ranking import each_on_cores
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets_tests.operations import wait_for
from ltr_assets_tests.pipeline.small_shop import write_small_shop
from ltr_assets_tests.support import build_of

SCRIPT = """
import os, sys, time
from filelock import FileLock
from ltr_assets.pipeline import processes

processes.SECONDS_WORTH_HELPERS, processes._helper_count = -1, lambda: 2
print("started", flush=True)

def work(shard):
    time.sleep(0.05)
    if os.getpid() != parent:
        print("noise", flush=True)
    return os.getpid()

parent = os.getpid()
with FileLock(sys.argv[1]):
    results = processes.map_on_cores(work, work, range(2000))
    helper = next(pid for pid in results if pid != parent)
    print(helper, flush=True)
    time.sleep(60)
"""


class Owner:
    pass


def slowly(function, shard):
    """This process works too, so a helper gets shards only if they outlast its start."""
    time.sleep(0.02)
    return function(shard)


def where(shard):
    return shard, os.getpid()


def dies_in_a_helper(parent, shard):
    if os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    return shard


def stalls_in_a_helper(parent, shard):
    if os.getpid() != parent:
        time.sleep(1)
        return "too late"
    return shard


def with_a_helper(owner):
    processes.start_helpers(owner, where)
    processes._pool_of[owner].submit(where, 0).result()


def grows_in_a_helper(parent, shard):
    time.sleep(0.1)
    sys.shards_done = getattr(sys, "shards_done", 0) + 1
    if os.getpid() != parent and sys.shards_done == 2:  # memory after the first shard is what growth is measured from
        sys.ballast = b"x" * 400_000_000
    return os.getpid()


def answered(ranker, request):
    return os.getpid(), ranker.rank(request).as_json()


def refuses_the_fifth(shard):
    if shard == 4:
        raise InputError("mend the fifth")


@pytest.fixture
def two_helpers(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_WORTH_HELPERS", -1)
    monkeypatch.setattr(processes, "_helper_count", lambda: 2)


def has_ended(pid):
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_short_work_starts_no_process(monkeypatch):
    monkeypatch.setattr(processes, "_helper_count", lambda: 2)
    owner = Owner()
    assert list(map_on_cores(owner, where, range(50))) == [(shard, os.getpid()) for shard in range(50)]


def test_long_work_comes_back_in_order_from_helpers_that_end_with_their_owner(two_helpers, monkeypatch):
    monkeypatch.setattr(processes, "IDLE_SECONDS", 600)
    owner = Owner()
    shards, places = zip(*map_on_cores(owner, partial(slowly, where), range(400)), strict=True)
    helpers = set(places) - {os.getpid()}
    assert shards == tuple(range(400)) and helpers
    del owner
    gc.collect()
    assert all(map(has_ended, helpers))


def test_an_error_in_a_helper_is_raised_as_it_would_be_here(two_helpers):
    with_a_helper(owner := Owner())
    with pytest.raises(InputError, match="mend the fifth") as raised:
        list(map_on_cores(owner, partial(slowly, refuses_the_fifth), range(20)))
    assert raised.value.__cause__ is None


def test_a_helper_that_loads_a_large_index_is_not_restarted(two_helpers):
    assert 2 <= len(set(map_on_cores(Owner(), partial(grows_in_a_helper, os.getpid()), range(80)))) <= 3


@pytest.mark.parametrize("fault", [dies_in_a_helper, stalls_in_a_helper])
def test_a_killed_or_stalled_helper_loses_nothing(two_helpers, fault):
    owner = Owner()
    with_a_helper(owner)
    assert list(map_on_cores(owner, partial(slowly, partial(fault, os.getpid())), range(20))) == list(range(20))


def test_a_script_needs_no_main_guard_and_its_helper_dies_with_it(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "lock"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as script:
        try:
            assert script.stdout.readline() == "started\n"
            helper = psutil.Process(int(script.stdout.readline()))
            assert str(tmp_path / "lock") not in [file.path for file in helper.open_files()]
        finally:
            script.kill()
    with FileLock(tmp_path / "lock", timeout=0):
        assert has_ended(helper.pid)


def test_a_process_that_still_has_helpers_exits_quietly():
    script = (
        "import os; from ltr_assets.pipeline import processes as p;"
        "p.SECONDS_WORTH_HELPERS, p._helper_count, os.kept_to_the_end = -1, lambda: 2, p._pool_of;"
        "print(sum(p.map_on_cores(os, abs, range(4))))"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (finished.stdout, finished.stderr) == ("6\n", "")


def test_features_and_rankings_are_the_same_with_a_helper(tmp_path, monkeypatch, two_helpers):
    monkeypatch.setattr("ltr_assets.pipeline.candidate_sources.text.QUERIES_A_SHARD", 8)
    monkeypatch.setattr(processes, "_helper_count", lambda: 0)
    alone = feature_table(build_of(write_small_shop(tmp_path / "alone")), "train")
    monkeypatch.setattr(processes, "_helper_count", lambda: 2)
    shared = build_of(write_small_shop(tmp_path / "shared"))
    with_a_helper(shared)
    assert feature_table(shared, "train").equals(alone)
    ranker = BundleRanker(shared.folder(lambdamart_model))
    requests = [Request(query, date="2030-01-01") for query in corpus_of(shared).queries["query"]]
    rankings = [ranker.rank(request).as_json() for request in requests]

    def a_helper_has_answered():
        places, answers = zip(*each_on_cores(shared, ranker, answered, requests), strict=True)
        assert list(answers) == rankings
        return set(places) != {os.getpid()}

    wait_for(a_helper_has_answered, 60)
