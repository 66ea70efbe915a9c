"""Learning to rank as a Dagster asset graph. Names are imported on first use, so that start-up stays quick."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries read the switches when they are imported.
for _switch in ("MLFLOW_DISABLE_TELEMETRY", "DAGSTER_DISABLE_TELEMETRY"):
    os.environ.setdefault(_switch, "true")
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
    os.environ.setdefault(_switch, "1")
# By default OpenMP's and OpenBLAS's idle threads spin for milliseconds, which on shared cores starves the working ones.
for _switch, _value in (("GOMP_SPINCOUNT", "1000"), ("KMP_BLOCKTIME", "0"), ("OPENBLAS_THREAD_TIMEOUT", "16")):
    os.environ.setdefault(_switch, _value)

if TYPE_CHECKING:
    from ltr_assets.defs import build_definitions as build_definitions
    from ltr_assets.errors import LtrError as LtrError
    from ltr_assets.metrics import compare as compare
    from ltr_assets.metrics import ndcg as ndcg
    from ltr_assets.metrics import per_query_metrics as per_query_metrics
    from ltr_assets.metrics import ranked as ranked
    from ltr_assets.metrics import ranked_ndcg as ranked_ndcg
    from ltr_assets.metrics import swap_deltas as swap_deltas
    from ltr_assets.python_api.ranker import Ranker as Ranker
    from ltr_assets.python_api.read_dataset import read_dataset as read_dataset
    from ltr_assets.python_api.run import run as run

_PUBLIC = {
    "Ranker": "ltr_assets.python_api.ranker",
    "run": "ltr_assets.python_api.run",
    "LtrError": "ltr_assets.errors",
    "build_definitions": "ltr_assets.defs",
    "read_dataset": "ltr_assets.python_api.read_dataset",
    "compare": "ltr_assets.metrics",
    "ndcg": "ltr_assets.metrics",
    "per_query_metrics": "ltr_assets.metrics",
    "ranked": "ltr_assets.metrics",
    "ranked_ndcg": "ltr_assets.metrics",
    "swap_deltas": "ltr_assets.metrics",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
