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
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.processes import map_on_cores
from ltr_assets_tests.pipeline.small_shop import write_small_shop
from ltr_assets_tests.support import build_of

SCRIPT = """
import os, sys, time
from filelock import FileLock
from ltr_assets.pipeline import processes

processes.START_SECONDS, processes._spare_cores = 1e-9, lambda: 1
print("started", flush=True)

def work(shard):
    time.sleep(0.05)
    if os.getpid() != parent:
        print("noise", flush=True)
    return os.getpid()

parent = os.getpid()
with FileLock(sys.argv[1]):
    helper = next(pid for pid in processes.map_on_cores(work, work, range(2000)) if pid != parent)
    print(helper, flush=True)
    time.sleep(60)
"""


class Owner:
    pass


def where(shard):
    return shard, os.getpid()


def dies_in_a_helper(parent, shard):
    if os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    return shard


def grows_in_a_helper(parent, shard):
    time.sleep(0.1)
    if os.getpid() != parent and not hasattr(sys, "ballast"):
        sys.ballast = b"x" * 400_000_000
    return os.getpid()


def refuses_the_first(shard):
    if shard == 0:
        raise InputError("mend the first")


def start_helper(owner, monkeypatch):
    monkeypatch.setattr(processes, "START_SECONDS", 1e-9)
    monkeypatch.setattr(processes, "_spare_cores", lambda: 1)
    list(map_on_cores(owner, abs, range(2)))
    return processes._helpers_of[owner]._started.result(60)


def has_ended(pid):
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_short_work_starts_no_process():
    owner = Owner()
    assert list(map_on_cores(owner, where, range(50))) == [(shard, os.getpid()) for shard in range(50)]
    assert owner not in processes._helpers_of


def test_shared_work_comes_back_in_order_and_helpers_end_with_their_owner(monkeypatch):
    monkeypatch.setattr(processes, "IDLE_SECONDS", 600)
    owner = Owner()
    helper = start_helper(owner, monkeypatch)
    shards, places = zip(*map_on_cores(owner, where, range(200)), strict=True)
    assert shards == tuple(range(200))
    assert set(places) == {os.getpid(), helper}
    with pytest.raises(InputError, match="mend the first"):
        list(map_on_cores(owner, refuses_the_first, range(9)))
    del owner
    gc.collect()
    assert has_ended(helper)


def test_a_helper_that_loads_a_large_index_is_not_restarted(monkeypatch):
    owner = Owner()
    helper = start_helper(owner, monkeypatch)
    assert set(map_on_cores(owner, partial(grows_in_a_helper, os.getpid()), range(80))) == {os.getpid(), helper}


def test_a_killed_helper_loses_nothing(monkeypatch):
    owner = Owner()
    helper = start_helper(owner, monkeypatch)
    for _ in range(2):
        assert list(map_on_cores(owner, partial(dies_in_a_helper, os.getpid()), range(20))) == list(range(20))
    assert has_ended(helper)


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
        "p.START_SECONDS, p._spare_cores, os.kept_to_the_end = 1e-9, lambda: 1, p._helpers_of;"
        "print(sum(p.map_on_cores(os, abs, range(4))))"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (finished.stdout, finished.stderr) == ("6\n", "")


def test_features_are_the_same_with_a_helper(tmp_path, monkeypatch):
    monkeypatch.setattr("ltr_assets.pipeline.retrieval.QUERIES_A_SHARD", 8)
    monkeypatch.setattr(processes, "_spare_cores", lambda: 0)
    alone = feature_table(build_of(write_small_shop(tmp_path / "alone")), "train")
    shared = build_of(write_small_shop(tmp_path / "shared"))
    start_helper(shared, monkeypatch)
    assert feature_table(shared, "train").equals(alone)
