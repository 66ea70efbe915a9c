"""Answering travel's test queries, from Python and over HTTP. The peer gets the best of its thread settings."""

import json
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import count
from statistics import median

import click
import pandas as pd

from benchmarks.speed.harness import LTR, against, environment, heading, python, row
from ltr_assets.ranker.bundle import MANIFEST
from ltr_assets.threads import usable_cores

LOAD_SECONDS = 5
CLIENTS = 8
_START_SECONDS = 120
_QUIET_POOLS = {"OPENBLAS_NUM_THREADS": 1, "TOKENIZERS_PARALLELISM": "false"}


def rank_query(bench):
    file = bench.folder() / "queries.json"
    file.write_text(json.dumps(travel_test_queries(bench)))

    def milliseconds(*arguments, **variables):
        command = ("-m", "benchmarks.speed.latency", file, *arguments)
        return 1000 * median(python(*command, **variables).result for _ in range(bench.repeats))

    folder, classic = bench.trained_peer("travel"), bench.folder()
    peer = min(milliseconds(folder, threads, **_QUIET_POOLS, **bench.offline) for threads in {1, usable_cores()})
    shutil.copytree(bench.trained("travel")[0] / "data" / "vectors", classic / "data" / "vectors")
    run = python(
        *LTR, "run", bench.data / "travel", "--set", "recipe=classic", "--json", passing=(0, 1), LTR_HOME=classic
    )
    heading("One query, with retrieval: the median", "Recipe", "ltr-assets", "Peer", "Ratio", "Must reach")
    for recipe, bundle, least in (("default", travel_bundle(bench), 1), ("classic", run.result["paths"]["model"], 2)):
        ours = milliseconds(bundle)
        row(recipe, f"{ours:.2f} ms", f"{peer:.2f} ms", *against(peer / ours, least))


def http(bench):
    bundle, queries = travel_bundle(bench), travel_test_queries(bench)
    peer = {"PEER_FOLDER": bench.trained_peer("travel"), **_QUIET_POOLS, **bench.offline}

    def rate(command, workers, **variables):
        with _server((*command, "--workers", workers), workers, LTR_HOME=bench.folder(), **variables) as port:
            numbers = count()
            return median(_throughput(port, queries, numbers, LOAD_SECONDS) for _ in range(bench.repeats))

    heading(f"HTTP, {CLIENTS} clients on the same cores", "Workers", "ltr-assets", "Peer", "Ratio", "Must reach")
    uvicorn = ("-m", "uvicorn", "--factory", "benchmarks.speed.peer:app", "--no-access-log")
    for workers in sorted({1, usable_cores()}):
        ours = rate((*LTR, "serve", "--dataset", bundle), workers)
        threads = usable_cores() // workers
        theirs = rate((*uvicorn, "--timeout-worker-healthcheck", 60), workers, PEER_THREADS=threads, **peer)
        row(workers, f"{ours:.0f} /s", f"{theirs:.0f} /s", *against(ours / theirs, 1))


def travel_bundle(bench):
    # The newest, since retraining may have cleared the first away.
    manifests = bench.trained("travel")[0].glob(f"data/state/travel/lambdamart_model/*/{MANIFEST}")
    return max(manifests, key=lambda path: path.stat().st_mtime).parent


def travel_test_queries(bench):
    return pd.read_csv(bench.data / "travel" / "queries.csv").query("split == 'test'")["query"].tolist()


@contextmanager
def client(bundle, home, *options):
    """Serves the bundle, and gives a function that sends it one request and returns the answer."""
    with _server((*LTR, "serve", "--dataset", bundle, *options), 1, LTR_HOME=home) as port:
        connection = HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)

        def send(path, body, method="POST"):
            connection.request(method, path, json.dumps(body).encode(), {"Content-Type": "application/json"})
            answer = json.load(response := connection.getresponse())
            assert response.status == 200, answer
            return answer

        with closing(connection):
            yield send


@contextmanager
def _server(arguments, workers, **variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, *map(str, arguments), "--host", "127.0.0.1", "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment(**variables), **quiet) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise click.ClickException(f"{' '.join(command)} did not start.")
                time.sleep(0.2)
            # The first worker answers while the others may still be loading.
            time.sleep(0 if workers == 1 else 3)
            _throughput(port, ["warm up"], count(), 1)
            yield port
        finally:
            server.terminate()


def _answers(port):
    try:
        return _throughput(port, ["ready"], count(), 0.01) > 0
    except OSError:
        return False


def _throughput(port, queries, numbers, seconds):
    """Answers a second. A running number makes every query a new one."""

    def client(_):
        answered = 0
        while time.perf_counter() - started < seconds:
            # A connection stays with one worker, so each is given up soon, or one worker might hold them all.
            with closing(HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)) as connection:
                for _ in range(10):
                    number = next(numbers)
                    body = json.dumps({"query": f"{queries[number % len(queries)]} {number // len(queries)}"})
                    connection.request("POST", "/rank", body.encode(), {"Content-Type": "application/json"})
                    assert len(json.load(connection.getresponse())["results"]) == 10
                    answered += 1
        return answered

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(client, range(CLIENTS))) / (time.perf_counter() - started)
