"""Learning to rank as a Dagster asset graph. Names are imported on first use, so that start-up stays quick."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries read the switches when they are imported.
for _switch in ("MLFLOW_DISABLE_TELEMETRY", "DAGSTER_DISABLE_TELEMETRY"):
    os.environ.setdefault(_switch, "true")
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
    os.environ.setdefault(_switch, "1")

if TYPE_CHECKING:
    from ltr_assets.api import Ranker as Ranker

_PUBLIC = {
    "Ranker": "ltr_assets.api",
    "run": "ltr_assets.training",
    "LtrError": "ltr_assets.errors",
    "build_definitions": "ltr_assets.defs",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
