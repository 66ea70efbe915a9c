"""The Painless export and the rerank example on a real OpenSearch, installed from conda-forge and run on loopback."""

import json
import os
import runpy
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from ltr_assets.export import painless
from ltr_assets.export.forest import Forest
from ltr_assets.learners import Rows, TrainingData, train
from ltr_assets_tests.bundles import text_model
from ltr_assets_tests.export.engines import script_score
from ltr_assets_tests.export.probes import NAMES, awkward_model, probe_rows
from ltr_assets_tests.learners.samples import rows, settings
from ltr_assets_tests.servers import app_of, on_a_thread

pytestmark = pytest.mark.slow

SETTINGS = {
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    "http.port": 0,
    "transport.port": 0,
    "node.portsfile": "true",
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}


@pytest.fixture(scope="module")
def engine():
    """A function that sends one request to the server, and returns its JSON."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH; it installs OpenSearch from conda-forge")
    # Not under pytest's own folder, which no other user may enter: OpenSearch refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="opensearch-") as scratch, requests.Session() as session:
        prefix, log = Path(scratch, "env"), Path(scratch, "server.log")
        install = ["micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge"]
        subprocess.run([*install, "opensearch=3"], check=True, timeout=600)
        home, state = prefix / "libexec" / "opensearch", Path(scratch, "state")
        (home / "plugins").mkdir(exist_ok=True)
        shutil.copytree(home / "config", state / "config")
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            Path(scratch).chmod(0o755)
            for path in (state, *state.rglob("*"), home / "logs"):
                shutil.chown(path, user)
        options = SETTINGS | {"path.data": state / "data", "path.logs": state / "logs"}
        environment = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_PATH_CONF": str(state / "config"),
            "OPENSEARCH_TMPDIR": str(state),
        }
        command = [home / "bin" / "opensearch", *(f"-E{name}={value}" for name, value in options.items())]
        with log.open("w") as output:
            server = subprocess.Popen(command, stdout=output, stderr=output, env=environment, user=user, cwd=state)
        try:
            ports, deadline = state / "logs" / "http.ports", time.monotonic() + 240
            while not (ports.is_file() and "] started" in log.read_text()):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.5)
            address, session.trust_env = ports.read_text().split()[0], False
            session.headers["Content-Type"] = "application/json"

            def send(method, path, *bodies):
                data = "".join(json.dumps(body, allow_nan=False) + "\n" for body in bodies)
                response = session.request(method, f"http://{address}/{path}", data=data, timeout=120)
                assert response.ok, response.text[:3000]
                return response.json()

            send.url = f"http://{address}"
            yield send
        finally:
            server.kill()
            server.wait()


def load(engine, index, table, **kinds):
    """One document a row; a missing value is a field left out."""
    properties = {name: {"type": kinds.get(name, "float")} for name in table}
    engine("PUT", index, {"settings": {"number_of_replicas": 0}, "mappings": {"properties": properties}})
    lines = []
    for number, row in enumerate(table.to_dict("records")):
        lines += [{"index": {"_id": str(number)}}, {name: value for name, value in row.items() if pd.notna(value)}]
    assert not engine("POST", f"{index}/_bulk?refresh=true", *lines)["errors"]


def assert_rescored(engine, index, export, model, table):
    export.content["rescore"]["window_size"] = len(table)
    hits = engine("POST", f"{index}/_search", {"size": len(table), "_source": False, **export.content})["hits"]["hits"]
    scores = pd.Series({int(hit["_id"]): hit["_score"] for hit in hits}).sort_index()
    np.testing.assert_allclose(scores, model.predict(table.to_numpy(np.float32)) + export.offset, rtol=2e-7, atol=2e-6)


@pytest.mark.parametrize("learner", ["lambdarank", "classic", "xgboost"])
def test_the_same_scores_around_every_threshold_at_zero_and_missing(engine, learner):
    model = awkward_model(learner)
    table = probe_rows(model)
    load(engine, learner, table)
    assert_rescored(engine, learner, painless.write(Forest.of(model, NAMES), "model"), model, table)


def test_a_model_far_larger_than_a_script_may_be(engine):
    model = awkward_model("classic", rounds=1000, min_rows_per_leaf=5)
    export, table = painless.write(Forest.of(model, NAMES), "model"), probe_rows(awkward_model()).tail(500)
    assert len(json.dumps(export.content)) > 4 * 65_535
    load(engine, "large", table)
    assert_rescored(engine, "large", export, model, table)


def test_features_from_dates_flags_counts_the_query_score_and_the_request(engine):
    random, some = np.random.default_rng(0), rows(40)
    count, names = len(some.gains), ["published", "in_stock", "sales", "_score", "query_length"]
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta((some.gains * 20 + random.random(count) * 99).round(), "h")
    fields = pd.DataFrame(
        {
            "published": dates.strftime("%Y-%m-%dT%H:%M:%S"),
            "in_stock": some.gains + random.normal(size=count) > 1,
            "sales": (some.gains * 9 + random.integers(0, 50, count)).astype(int),
            "match": (some.gains + 5 * random.random(count)).astype(np.float32),
        }
    )
    table = fields.assign(published=(dates - pd.Timestamp(0)) / pd.Timedelta(days=1), length=some.matrix[:, 0])
    data = TrainingData.of(names, Rows(table.to_numpy(np.float32), some.gains, some.groups), rows(0))
    model = train(data, settings(rounds=10)).model
    export = painless.write(Forest.of(model, names), "model")
    assert export.features == names
    script_score(export.content)["query"] = {"function_score": {"field_value_factor": {"field": "match"}}}
    script_score(export.content)["script"]["params"]["values"] = {"query_length": 2}
    load(engine, "kinds", fields, published="date", in_stock="boolean", sales="long")
    assert_rescored(engine, "kinds", export, model, table.assign(length=2))


def test_hits_past_the_window_follow_in_the_engines_order(engine):
    model = awkward_model()
    table = probe_rows(model).tail(60).reset_index(drop=True)
    own = np.random.default_rng(0).permutation(len(table)) * 1e4 + 0.01
    load(engine, "pages", table.assign(own=own))
    export = painless.write(Forest.of(model, NAMES), "model")
    export.content["rescore"]["window_size"] = 20
    body = {"query": {"function_score": {"field_value_factor": {"field": "own"}}}, "size": 20, **export.content}
    pages = [engine("POST", "pages/_search", body | {"from": start})["hits"]["hits"] for start in (0, 20, 40)]
    rescored, *later = ([int(hit["_id"]) for hit in page] for page in pages)
    assert later[0] + later[1] == np.argsort(-own)[20:].tolist()
    expected = model.predict(table.to_numpy(np.float32))[rescored] + export.offset
    np.testing.assert_allclose([hit["_score"] for hit in pages[0]], expected, rtol=2e-7, atol=2e-6)


def test_the_example_retrieves_there_and_reranks_here(engine):
    search = runpy.run_path(Path(__file__).parents[2] / "examples" / "opensearch_rerank.py")["search"]
    model, query, index = text_model(), "clean a tent", f"{engine.url}/gear"
    documents = pd.read_csv(model.source / "documents.csv")[["doc_id", "title", "text"]].dropna().to_dict("records")
    documents.append({"doc_id": "only-there", "title": "Clean a tent", "text": "How to clean a tent."})
    lines = [line for row in documents for line in ({"index": {"_id": row.pop("doc_id")}}, row)]
    assert not engine("POST", "gear/_bulk?refresh=true", *lines)["errors"]
    with on_a_thread(app_of(model)) as served:
        reranked = [hit["_id"] for hit in search(query, index, served.url, size=100)]
        retrieved = [hit["_id"] for hit in search(query, index, f"{served.url}/broken", size=100)]
    candidates = [documents[-1] | {"doc_id": doc_id} if doc_id == "only-there" else doc_id for doc_id in retrieved]
    assert "only-there" in retrieved
    assert retrieved != reranked == [result.doc_id for result in model.ranker.rank_query(query, candidates)]
