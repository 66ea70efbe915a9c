"""The folders below LTR_HOME."""

import os
from pathlib import Path
from typing import Literal

from ltr_assets.files import read_json_or

DEFAULT_PORTS = {"dagster": 3000, "mlflow": 5000}


def home() -> Path:
    return Path(os.environ.get("LTR_HOME") or ".").expanduser().resolve()


def state_root() -> Path:
    return home() / "data" / "state"


def datasets_root() -> Path:
    """Data sets that `ltr` generates or downloads."""
    return home() / "data" / "datasets"


def vector_cache_folder() -> Path:
    return home() / "data" / "vectors"


def mlruns_folder() -> Path:
    return home() / "mlruns"


def ui_ports_file() -> Path:
    """Written by `ltr ui`, so that links lead to the ports in use."""
    return home() / "data" / "ui.json"


def ui_url(service: Literal["dagster", "mlflow"]) -> str:
    ports = read_json_or(ui_ports_file(), DEFAULT_PORTS)
    return f"http://127.0.0.1:{ports[service]}"
