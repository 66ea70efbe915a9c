"""Python, the command, HTTP and MLflow agree with the evaluation; the last three also in environments of their own."""

import ast
import json
import re
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

from ltr_assets import Ranker
from ltr_assets.tracking.pyfunc import RANKING_PACKAGES, write_mlflow_model
from ltr_assets_tests.bundles import scores_of, text_model
from ltr_assets_tests.servers import ltr_serve, mlflow_serve
from ltr_assets_tests.support import ltr

REPOSITORY = Path(__file__).parents[2]
REQUIREMENTS = REPOSITORY / "requirements-serving.txt"


def libraries_imported_by(module, seen):
    """The libraries that `module` and the modules of ours that it imports name, also inside functions."""
    seen.add(module)
    libraries = set()
    for node in ast.walk(ast.parse(Path(find_spec(module).origin).read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
            if not name.startswith("ltr_assets"):
                libraries.add(name.partition(".")[0])
            elif name not in seen:
                libraries |= libraries_imported_by(name, seen)
    return libraries - sys.stdlib_module_names


def test_the_requirements_name_every_library_that_ranking_imports():
    exporting = {"ltr_assets.index.encoder.export", "ltr_assets.index.encoder.cache"}
    imported = libraries_imported_by("ltr_assets.ranker.ranker", exporting)
    assert {"lightgbm", "faiss"} <= imported
    not_for_ranking_with_onnx = {"bm25s", "croniter", "py3langid", "rank_bm25", "sentence_transformers", "transformers"}
    not_for_ranking_with_onnx.add("spellchecker")
    packages = {"Stemmer": "PyStemmer", "dateutil": "python-dateutil", "faiss": "faiss-cpu"}
    assert {packages.get(name, name) for name in imported - not_for_ranking_with_onnx} <= set(RANKING_PACKAGES)
    assert set(RANKING_PACKAGES) <= set(re.findall(r"^[\w-]+", REQUIREMENTS.read_text(), re.MULTILINE))


@pytest.mark.slow
def test_every_travel_test_query(real_data, home, tmp_path):
    done = ltr("run", real_data / "travel", "--json")
    assert done.returncode == 0, done.stderr
    scores = pd.read_parquet(json.loads(done.stdout)["paths"]["test_scores"]).set_index("doc_id")
    queries = pd.read_csv(real_data / "travel/queries.csv", dtype=str).query("split == 'test'")
    expected = [scores["model"][scores["query_id"] == query_id].to_dict() for query_id in queries["query_id"]]
    requests = [{"query": row.query, "date": row.date, "k": 10_000} for row in queries.itertuples()]
    assert len(expected) == 363
    assert all(expected)

    ranker = Ranker.load("travel")
    assert [scores_of(ranker.rank_query(**request)) for request in requests] == expected
    queries.to_csv(tmp_path / "asked.csv", index=False)
    printed = json.loads(ltr("rank", "--queries", tmp_path / "asked.csv", "-k", 10_000, "--json").stdout)
    assert [scores_of(ranking["results"]) for ranking in printed["rankings"]] == expected
    with ltr_serve() as served:
        assert [scores_of(served.json("/rank", request)["results"]) for request in requests] == expected
    registry = f"sqlite:///{home / 'mlruns/mlflow.db'}"
    with mlflow_serve("models:/travel@champion", tmp_path, MLFLOW_TRACKING_URI=registry) as served:
        answers = served.json("/invocations", {"dataframe_records": requests})["predictions"]
        assert [scores_of(answer["results"]) for answer in answers] == expected


def environment_with(folder, *installs):
    """The Python of a new virtual environment."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    for arguments in installs:
        command = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile", *arguments]
        subprocess.run(command, check=True)
    return python


@pytest.mark.slow
def test_the_serving_requirements_are_enough(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    python, model = environment_with(tmp_path / "venv", ["-r", REQUIREMENTS], ["--no-deps", REPOSITORY]), text_model()
    installed = {path.name for path in python.parents[1].glob("lib/*/site-packages/*")}
    assert "lightgbm" in installed
    assert not installed & {"torch", "dagster", "mlflow", "sentence_transformers"}
    command = [python.with_name("ltr"), "rank", "--queries", model.source / "queries.csv", "--dataset", model.folder]
    printed = subprocess.run(command, capture_output=True, text=True)
    assert model.ranker.rank_query(model.queries["query"].iloc[0])[0].doc_id in printed.stdout, printed.stderr
    with ltr_serve("--dataset", model.folder, python=python) as served:
        assert served.json("/rank", {"query": "tent"})["results"] == model.ranker.rank_query("tent")
        assert {served.text(path)[0] for path in ("/", "/page/script.js", "/docs", "/metrics")} == {200}


@pytest.mark.slow
def test_the_mlflow_models_requirements_are_enough(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    write_mlflow_model(text_model().folder, tmp_path / "model")
    python = environment_with(tmp_path / "venv", ["-r", tmp_path / "model/requirements.txt"])
    with mlflow_serve(tmp_path / "model", tmp_path, python) as served:
        [answer] = served.json("/invocations", {"inputs": ["tent"]})["predictions"]
        assert answer["results"] == text_model().ranker.rank_query("tent")
