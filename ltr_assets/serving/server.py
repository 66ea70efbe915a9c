"""Listening on a port, in one process or several."""

import copy
import os
import socket
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI

from ltr_assets.errors import InputError
from ltr_assets.ranker.startup import import_lightgbm_alone
from ltr_assets.serving.guard import TOKEN_VARIABLE, check_token

_REFERENCE_VARIABLE = "_LTR_SERVED"


def serve(reference: str | None, host: str, port: int, workers: int, announce: Callable[[str], None]) -> None:
    """Serve a data set's live model, or a bundle, until interrupted. Port 0 stands for any free one."""
    check_token(host, os.environ.get(TOKEN_VARIABLE))
    port = _free(host, port)
    import_lightgbm_alone()
    from ltr_assets.store.datasets import find_dataset

    # Named now, since another data set may appear while the server runs.
    reference = os.environ[_REFERENCE_VARIABLE] = reference or find_dataset(None).name
    # Several workers each load their own; loading one here still turns a bad bundle into one clear error.
    app: FastAPI | None = worker_app(among_workers=False)
    announce(f"Serving {reference} at http://{f'[{host}]' if ':' in host else host}:{port}")
    options: dict[str, Any] = {"host": host, "port": port, "access_log": False, "log_config": _logging()}
    options |= {"ws": "none", "proxy_headers": False, "server_header": False, "timeout_keep_alive": 75}
    if app and workers == 1:
        uvicorn.run(app, workers=1, **options)
        return
    app = None
    with TemporaryDirectory(prefix="ltr-metrics-") as counts:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        uvicorn.run(f"{__name__}:worker_app", factory=True, workers=workers, timeout_worker_healthcheck=60, **options)


def worker_app(*, among_workers: bool = True) -> FastAPI:
    """Each worker process calls this, and learns from the environment what to serve."""
    import_lightgbm_alone()
    from ltr_assets.serving.app import create_app
    from ltr_assets.serving.live_model import LiveModel
    from ltr_assets.store.live import find_bundle

    reference = os.environ[_REFERENCE_VARIABLE]
    live = LiveModel(lambda: find_bundle(reference))
    return create_app(live, os.environ.get(TOKEN_VARIABLE), among_workers=among_workers)


def _free(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Pass another --port.") from None


def _logging() -> dict[str, Any]:
    config = copy.deepcopy(uvicorn.config.LOGGING_CONFIG)
    config["loggers"]["uvicorn.error"]["level"] = "WARNING"
    config["loggers"][__package__] = {"handlers": ["default"], "level": "INFO", "propagate": False}
    return config
