"""A bundle as an MLflow model. This module is also the model's loader, so nothing is pickled."""

import platform
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from mlflow import pyfunc
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from ltr_assets.errors import InputError
from ltr_assets.files import link_tree
from ltr_assets.index.encoder.runtime import needs_torch
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.sources.cells import is_missing

RANKING_PACKAGES = (
    "anyascii",
    "cachetools",
    "faiss-cpu",
    "lightgbm",
    "loky",
    "numpy",
    "onnx",
    "onnxruntime",
    "pandas",
    "pyarrow",
    "pydantic",
    "PyStemmer",
    "python-dateutil",
    "regex",
    "scipy",
    "threadpoolctl",
    "tokenizers",
)
_PACKAGE = Path(__file__).parents[1]
_REQUEST_FIELDS = [field.name for field in fields(Request)]


def write_mlflow_model(bundle: Path, target: Path) -> None:
    """Make `target` a model folder. It carries this package's code, which pip could not fetch by name."""
    sealed = Bundle.open(bundle, verify=False)
    link_tree(bundle, target / "bundle")
    shutil.copytree(_PACKAGE, target / "code" / _PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    _write_environment(target, _packages(sealed))
    model = Model(metadata={"bundle_id": sealed.id, "dataset": sealed.about["dataset"], "kind": sealed.about["kind"]})
    pyfunc.add_to_model(model, __name__, "bundle", "code", conda_env="conda.yaml", python_env="python_env.yaml")
    model.save(target / "MLmodel")


def _packages(bundle: Bundle) -> list[str]:
    packages = [name for name in RANKING_PACKAGES if name != "faiss-cpu" or sys.platform != "darwin"]
    return ["mlflow", *packages, *(["sentence-transformers"] if needs_torch(bundle.about["files"]) else [])]


def _write_environment(target: Path, packages: list[str]) -> None:
    pins, python = [f"{name}=={version(name)}" for name in packages], platform.python_version()
    (target / "requirements.txt").write_text("\n".join(pins) + "\n")
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    conda = {"name": "ltr", "channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": pins}]}
    (target / "python_env.yaml").write_text(yaml.safe_dump(virtualenv))
    (target / "conda.yaml").write_text(yaml.safe_dump(conda))


class RankingModel:
    def __init__(self, ranker: BundleRanker) -> None:
        self.ranker = ranker

    def predict(self, model_input: Any) -> Any:
        """A request, as `POST /rank` takes it, gives its answer; a table of requests gives a list of answers.

        A table of feature rows gives one score a row.
        """
        try:
            if isinstance(model_input, Mapping) and isinstance(_unwrapped(model_input.get("query")), str):
                return self._answers([model_input])[0]
            table = _as_table(model_input)
            is_text = self.ranker.bundle.about["kind"] == "text"
            if "candidates" in table or (is_text and "query" in table):
                return self._answers(table.to_dict("records"))
            if is_text and table.columns.intersection(self.ranker.feature_names).empty:
                raise InputError("The input has no `query`. Send a request, a table of them, or feature rows.")
            return self.ranker.score_rows(table)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _answers(self, rows: Sequence[Mapping[Any, Any]]) -> list[dict[str, Any]]:
        rankings = self.ranker.each(BundleRanker.rank, list(map(_request, rows)))
        return [ranking.as_json() | {"model_version": self.ranker.bundle.id} for ranking in rankings]


def _request(row: Mapping[Any, Any]) -> Request:
    given: dict[str, Any] = {name: _unwrapped(row.get(name)) for name in _REQUEST_FIELDS}
    given |= {name: None for name, value in given.items() if is_missing(value)}
    # In a table, a column of whole numbers with a gap holds floats.
    given |= {n: int(given[n]) for n in ("k", "offset") if isinstance(given[n], float) and given[n].is_integer()}
    given |= {"query": "" if given["query"] is None else given["query"], "offset": given["offset"] or 0}
    return Request(**given)


def _as_table(model_input: Any) -> pd.DataFrame:
    rows = _unwrapped(model_input)
    if isinstance(rows, list):
        rows = [{n: _unwrapped(v) for n, v in r.items()} if isinstance(r, Mapping) else {"query": r} for r in rows]
    elif isinstance(rows, Mapping):
        rows = {name: _unwrapped(column) for name, column in rows.items()}
    try:
        return pd.DataFrame(rows)
    except (TypeError, ValueError):
        raise InputError('Send a request such as {"query": "..."}, a table of them, or feature rows.') from None


def _unwrapped(value: Any) -> Any:
    """MLflow's server turns JSON values into arrays."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _load_pyfunc(path: str) -> RankingModel:
    """MLflow calls this by name."""
    return RankingModel(BundleRanker(Path(path)))
