"""The supervisor, over small real servers that each have a child of their own."""

import os
import signal
import sys

import pytest

from ltr_assets.errors import LtrError
from ltr_assets.ui import processes
from ltr_assets.ui.processes import Server, Supervisor
from ltr_assets_tests.browser import answers, eventually, free_port, server

# The process that holds the port is a grandchild, as in Dagster and MLflow.
PARENT = """import os, subprocess, sys
print(os.getpid(), flush=True)
subprocess.run([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", sys.argv[1]])
"""
STUBBORN = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n"
SUPERVISING = """import sys, time
from pathlib import Path
from ltr_assets.ui.processes import Server, Supervisor, until_signalled
code, port, log = sys.argv[1:]
with until_signalled(), Supervisor() as supervisor:
    supervisor.start(Server("files", [sys.executable, "-c", code, port], "", Path(log)))
    time.sleep(300)
"""


def small_server(folder, name="files", code=PARENT):
    port = free_port()
    return Server(name, [sys.executable, "-c", code, str(port)], f"http://127.0.0.1:{port}/", folder / f"{name}.log")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_leaves_no_server(number, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    default_hangup = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"  # even under nohup
    with server([sys.executable, "-c", default_hangup + SUPERVISING, PARENT, port, tmp_path / "log"], url) as process:
        process.send_signal(number)
        code = process.wait(60)
        if number == signal.SIGKILL:
            eventually(lambda: not answers(url))
        else:
            assert (code, process.output(), answers(url)) == (0, "", False)


def test_when_one_dies_its_log_is_shown_and_all_stop(tmp_path):
    first, second = small_server(tmp_path, "first"), small_server(tmp_path, "second")
    with pytest.raises(LtrError, match=r"(?s)second stopped with code -9.*GET /"), Supervisor() as supervisor:
        supervisor.start(first)
        supervisor.start(second)
        supervisor.wait_until_all_answer()
        os.kill(int(second.log.read_text().split()[0]), signal.SIGKILL)
        eventually(supervisor.check)
    assert not first.answers()
    assert not second.answers()


def test_a_server_that_cannot_start_is_reported_not_awaited(tmp_path):
    with pytest.raises(LtrError, match="the disk is full"), Supervisor() as supervisor:
        supervisor.start(small_server(tmp_path, code="raise SystemExit('the disk is full')"))
        supervisor.wait_until_all_answer()


def test_a_server_that_ignores_the_interrupt_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.3)
    stubborn = small_server(tmp_path, code=STUBBORN + PARENT)
    with Supervisor() as supervisor:
        supervisor.start(stubborn)
        supervisor.wait_until_all_answer()
    eventually(lambda: not stubborn.answers())
