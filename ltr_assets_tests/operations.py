"""What the tests of unattended runs share: a data set that needs no encoder, a webhook, and views of both stores."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from ltr_assets import Ranker
from ltr_assets.store.datasets import find_dataset
from ltr_assets.store.live import read_models
from ltr_assets_tests.browser import eventually
from ltr_assets_tests.support import write_dataset


def feature_rows(queries=120, seed=0, noise=0.3, first=0):
    """Relevance is the sum of four features, so a model gains much over any one of them."""
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(rng.normal(size=(queries * 20, 4)).round(4), columns=["bm25", "a", "b", "c"])
    worth = values.sum(axis=1) + rng.normal(0, noise, len(values))
    query = np.repeat(np.arange(first, first + queries), 20)
    ids = {"query_id": [f"q{q}" for q in query], "doc_id": [f"d{row + 20 * first}" for row in range(len(values))]}
    return values.assign(**ids, relevance=np.digitize(worth, [1.5, 2.5, 3.5]))


def small_dataset(folder, toml="", **options):
    return write_dataset(folder, toml, features=feature_rows(**options))


def live_scores(name):
    return Ranker.load(name).score_rows(feature_rows(2)).tolist()


def live_version(name):
    return read_models(find_dataset(name)).live_version


def mlflow_client():
    """Reads the store as it is, repairing nothing."""
    from mlflow import MlflowClient

    from ltr_assets.tracking.location import tracking_uri

    return MlflowClient(tracking_uri())


def mlflow_runs(name):
    """Oldest first."""
    client = mlflow_client()
    return client.search_runs([client.get_experiment_by_name(name).experiment_id], order_by=["start_time"])


def champion(name):
    return mlflow_client().get_model_version_by_alias(name, "champion")


def wait_for(condition, seconds=600):
    return eventually(condition, seconds)


@contextmanager
def listening():
    """A webhook on loopback: `posts` fills, and `status` is what it answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if hook.status == 200:
                hook.posts.append(body)
            self.send_response(hook.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hook:
        hook.posts, hook.status, hook.url = [], 200, f"http://127.0.0.1:{hook.server_port}/hooks/s3cr3t"
        hook.toml = f'[retraining]\nwebhook = "{hook.url}"\n'
        threading.Thread(target=hook.serve_forever, args=(0.02,), daemon=True).start()
        yield hook
        hook.shutdown()


@pytest.fixture
def webhook():
    with listening() as hook:
        yield hook
