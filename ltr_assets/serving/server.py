"""Listening on a port, in one process or several."""

import copy
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI

from ltr_assets.errors import InputError, LtrError
from ltr_assets.ranker.startup import import_lightgbm_alone
from ltr_assets.serving.connections import IDLE_SECONDS, TimedProtocol
from ltr_assets.serving.guard import Tokens
from ltr_assets.serving.options import Options
from ltr_assets.threads import environment_for, usable_cores

DRAIN_SECONDS = 7  # with the steps before and after it, a stop takes under 10 seconds
_EXIT_SECONDS = 1
_SWITCH_SECONDS = 0.001
_OPTIONS_VARIABLE = "_LTR_SERVED"

_log = logging.getLogger(__name__)


def serve(options: Options, host: str, port: int, workers: int, announce: Callable[[str], None]) -> None:
    """Serve a data set's live model, or a bundle, until interrupted. Port 0 stands for any free one."""
    options.check()
    Tokens.from_environment().check(host)
    port = _free(host, port)
    import_lightgbm_alone()
    from ltr_assets.store.datasets import find_dataset

    # Named now, since another data set may appear while the server runs.
    options.reference = options.reference or find_dataset(None).name
    os.environ[_OPTIONS_VARIABLE] = options.model_dump_json()
    # Several workers each load their own; loading one here still turns a bad bundle into one clear error.
    app: FastAPI | None = worker_app(among_workers=False)
    announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    config: dict[str, Any] = {"host": host, "port": port, "access_log": False, "log_config": _logging()}
    config |= {"http": TimedProtocol, "ws": "none", "proxy_headers": False, "server_header": False}
    config |= {"timeout_keep_alive": IDLE_SECONDS, "timeout_graceful_shutdown": DRAIN_SECONDS}
    if app and workers == 1:
        _exit_promptly_when_stopped()
        uvicorn.run(app, workers=1, **config)
        return
    app = None
    with TemporaryDirectory(prefix="ltr-metrics-") as counts:
        os.environ.update(environment_for(usable_cores() // workers), PROMETHEUS_MULTIPROC_DIR=counts)
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=workers, timeout_worker_healthcheck=60, **config)


def worker_app(*, among_workers: bool = True) -> FastAPI:
    """Each worker process calls this, and learns from the environment what to serve."""
    if among_workers:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    import_lightgbm_alone()
    from ltr_assets.serving.app import create_app
    from ltr_assets.serving.live_model import LiveModel
    from ltr_assets.serving.log_writer import LogWriter
    from ltr_assets.serving.searcher import Searcher
    from ltr_assets.store.locating import locate

    options = Options.model_validate_json(os.environ[_OPTIONS_VARIABLE])
    live = LiveModel(lambda: locate(str(options.reference)))
    try:
        sides = options.sides(live)
    except LtrError as error:
        if not among_workers:
            raise
        # A version may be pruned before a worker is restarted. Failing now would stop all the others too.
        _log.warning("This worker serves the live model alone, since it cannot interleave: %s", error)
        sides = []
    # The thread that answers /health waits this long for a ranking thread to hand over, many times a request.
    sys.setswitchinterval(_SWITCH_SECONDS)
    searcher = Searcher(live, LogWriter(options.log) if options.log else None, options.explore, sides)
    return create_app(searcher, Tokens.from_environment(), among_workers=among_workers)


def _stop_with_parent() -> None:
    """A parent that is killed cannot stop its workers, and they would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _exit_promptly_when_stopped() -> None:
    """uvicorn drains, and then passes the signal on. Clean up, but do not wait for a request that is still ranking."""

    def leave(number: int, _: object) -> None:
        deadline = threading.Timer(_EXIT_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()
        sys.exit(0)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)


def _free(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Pass another --port.") from None


def _logging() -> dict[str, Any]:
    config = copy.deepcopy(uvicorn.config.LOGGING_CONFIG)
    config["loggers"]["uvicorn.error"]["level"] = "WARNING"
    config["loggers"]["ltr_assets"] = {"handlers": ["default"], "level": "INFO", "propagate": False}
    return config
