"""Runs in processes of their own, into which a fault can be put. They are forked, so the imports are paid for once."""

import multiprocessing
import os
import resource
import signal
import sys
from pathlib import Path

import psutil

from ltr_assets import run

_context = multiprocessing.get_context("forkserver")
_LIBRARIES = ["alembic.command", "lightgbm", "matplotlib.figure", "mlflow", "scipy.stats", "sqlalchemy.orm"]
_context.set_forkserver_preload([__name__, "ltr_assets.defs.launch", "ltr_assets.tracking.pyfunc", *_LIBRARIES])


def start_run(folder, fault=None, at=None):
    """Call `fault` just before a path that holds the text `at` is renamed into place."""
    process = _context.Process(target=_run, args=(dict(os.environ), folder, fault, at))
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def cut_power():
    """The run's watchdog dies too, so nothing is left to report the run."""
    for child in psutil.Process().children(recursive=True):
        child.kill()
    kill()


def fill_disk():
    """No file can grow past one block. Unlike a small file system, this needs no privileges."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def _run(environment, folder, fault, at):
    def on_event(event, arguments):
        if event == "os.rename" and at in str(arguments[1]) and ".partial-" not in str(arguments[1]):
            fault()

    os.environ.clear()
    os.environ.update(environment)
    sys.stderr = Path(os.devnull).open("w") if fault else sys.stderr  # noqa: SIM115
    if fault:
        sys.addaudithook(on_event)
    run(folder)
