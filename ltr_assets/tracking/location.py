"""Which MLflow store is in use, and the addresses of its pages. Quick to import."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlparse
from urllib.request import url2pathname

from ltr_assets.errors import InputError
from ltr_assets.files import digest
from ltr_assets.redaction import public_address
from ltr_assets.store.home import mlruns_folder, ui_url

HOME_STORE = "mlruns"
VIEW = "ltr"
_TRAINING_PAGES = "workflowType=machine_learning"  # without it, MLflow opens its pages for language models
_UNSUPPORTED = {"databricks": "Databricks", "arn:": "SageMaker"}


def own_uri() -> str | None:
    """The user's store, which takes the place of `mlruns/`. An address of this home's own database is no such store."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or None
    return None if uri and sqlite_file(uri) == database().resolve() else uri


def refuse_unsupported() -> None:
    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        for start, service in _UNSUPPORTED.items():
            if os.environ.get(variable, "").startswith(start):
                raise InputError(
                    f"{variable} names {service}, which ltr-assets cannot log to. Name an `mlflow server` "
                    "or a database, or unset the variable to track runs in mlruns/."
                )


def is_server() -> bool:
    return (own_uri() or "").startswith(("http://", "https://"))


def database() -> Path:
    return mlruns_folder() / "mlflow.db"


def sqlite_uri(path: Path) -> str:
    # A question mark would start the URI's options.
    return f"sqlite:///{quote(str(path)) if re.search('[?%]', str(path)) else path}"


def sqlite_file(uri: str) -> Path | None:
    path = uri.removeprefix("sqlite:///").partition("?")[0]
    return Path(unquote(path)).resolve() if uri.startswith("sqlite:///") else None


def local_folder(uri: str) -> Path | None:
    """Where artifacts at this address lie, unless a server or a bucket keeps them."""
    if uri.startswith("file:"):
        return Path(url2pathname(urlparse(uri).path))
    return Path(uri) if uri.startswith("/") else None


def artifacts_root() -> Path:
    """Homes that share a SQLite file share the folder beside it, unless it is in a home."""
    shared = sqlite_file(own_uri() or "")
    return (
        shared.parent / "mlartifacts"
        if shared and not shared.match("mlruns/mlflow.db")
        else mlruns_folder() / "artifacts"
    )


def tracking_uri() -> str:
    return own_uri() or sqlite_uri(database())


def store_id() -> str:
    return digest(public_address(uri)) if (uri := own_uri()) else HOME_STORE


def mlflow_url() -> str:
    return public_address(tracking_uri()).rstrip("/") if is_server() else ui_url("mlflow")


def run_url(experiment_id: str, run_id: str) -> str:
    return f"{mlflow_url()}/#/experiments/{experiment_id}/runs/{run_id}?{_TRAINING_PAGES}"


def table_url(experiment_id: str) -> str:
    """The run table, in the saved view that has the best run first."""
    return f"{mlflow_url()}/#/experiments/{experiment_id}/runs?{_TRAINING_PAGES}&viewStateShareKey={VIEW}"
