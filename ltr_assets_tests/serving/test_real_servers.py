"""Real servers under load, killed, stopped, behind a proxy, and following MLflow's registry."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPException
from urllib.parse import quote

import psutil
import pytest
import requests

from ltr_assets.config import Settings
from ltr_assets.sources.formats.search_log import impressions
from ltr_assets.sources.reading import Reading
from ltr_assets.store.datasets import Dataset
from ltr_assets_tests.browser import free_port, server
from ltr_assets_tests.bundles import table_model, text_model, trained
from ltr_assets_tests.servers import Connection, ltr_serve, point_at, wait_until

pytestmark = pytest.mark.slow


def workers_of(served):
    children = psutil.Process(served.process.pid).children()
    return [child for child in children if not is_gone(child) and "--multiprocessing-fork" in child.cmdline()]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_updates_a_promotion_and_kills_lose_no_write_and_fail_no_search_on_a_surviving_worker(tmp_path):
    dataset, first, log = Dataset("gear", tmp_path), text_model(), tmp_path / "log"
    second = trained(first.source, model={"rounds": 5})
    point_at(dataset, first.folder)
    stored, deleted, clicks, versions, cut, stop = {}, set(), set(), set(), [], threading.Event()

    def shop(client):
        connection = Connection(served.port)
        for number in itertools.islice(itertools.takewhile(lambda _: not stop.is_set(), itertools.count()), 5000):
            doc_id = f"new/{client}-{number}"
            try:
                answer = connection.json("/rank", {"query": "tent"})
                versions.add(answer["model_version"])
                click = {"search_id": answer["search_id"], "doc_id": answer["results"][0]["doc_id"]}
                connection.json("/feedback", click | {"action": "click"})
                clicks.add(tuple(click.values()))
                connection.json("/documents", {"documents": [{"doc_id": doc_id, "title": f"Oar {number}"}]}, "PUT")
                if number % 3:
                    stored[doc_id] = f"Oar {number}"
                else:
                    connection.json(f"/documents/{quote(doc_id, safe='')}", method="DELETE")
                    deleted.add(doc_id)
            except (OSError, HTTPException):
                cut.append(connection.own_port)
                connection = Connection(served.port)
            stop.wait(0.02)

    def after_more_writes():
        enough = len(stored) + 15
        wait_until(lambda: len(stored) >= enough or any(client.done() for client in clients))

    with ltr_serve("--workers", 2, "--log", log) as served, ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(shop, client) for client in range(4)]
        try:
            after_more_writes()
            parent, (doomed, _) = psutil.Process(served.process.pid), workers_of(served)
            parent.suspend()  # or it would wait a minute for the stopped worker to answer its ping
            doomed.suspend()  # so that it accepts no connection between the listing and the kill
            wait_until(lambda: doomed.status() == psutil.STATUS_STOPPED)
            its_clients = {one.raddr.port for one in doomed.net_connections() if one.raddr}
            doomed.kill()
            parent.resume()
            after_more_writes()
            point_at(dataset, second.folder)
            wait_until(lambda: second.ranker.bundle.id in versions)
            after_more_writes()
            assert set(cut) <= its_clients
            for process in [parent, *workers_of(served)]:
                process.kill()
        finally:
            stop.set()
        for client in clients:
            client.result()

    with ltr_serve() as served:
        answer = served.json("/rank", {"query": "oar", "candidates": [*stored, *deleted], "fields": ["title"]})
    assert {r["doc_id"]: r["fields"]["title"] for r in answer["results"] if "unknown" not in r} == stored
    assert set(answer["unknown"]) == deleted
    rows = impressions(sorted(log.iterdir()), Reading(Settings())).query("clicked == 1")
    assert len(stored) >= 45
    assert clicks <= set(zip(rows["search_id"], rows["doc_id"], strict=True))


def test_workers_end_with_a_killed_parent():
    with ltr_serve(table_model().folder, "--workers", 2) as served:
        workers = workers_of(served)
        assert len(workers) == 2
        served.process.kill()
        wait_until(lambda: all(map(is_gone, workers)))


def test_a_stop_finishes_a_request_and_does_not_wait_for_a_stalled_one():
    body = b'{"query": "", "candidates": []}'
    head = b"POST /rank HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    with ltr_serve(table_model().folder) as served:
        slow, stalled = (socket.create_connection(("127.0.0.1", served.port), 60) for _ in range(2))
        with slow, stalled:
            for connection in (slow, stalled):
                connection.sendall(head % len(body) + body[:5])
            served.json("/health")
            served.process.terminate()
            slow.sendall(body[5:])
            assert (slow.recv(12), stalled.recv(12)) == (b"HTTP/1.1 200", b"HTTP/1.1 503")
        assert (served.process.wait(60), "Traceback" in served.process.output()) == (0, False)


NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{plain}; return 200; }}
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        client_max_body_size 8m;
        location / {{
            proxy_pass {upstream};
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $remote_addr;
        }}
    }}
}}
"""


def test_behind_a_tls_proxy(tmp_path):
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("nginx is not installed")
    certificate = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext"
    subprocess.run([*certificate.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True, capture_output=True)
    tokens, port, plain = {"LTR_SERVE_TOKEN": "s" * 16, "LTR_WRITE_TOKEN": "w" * 16}, free_port(), free_port()

    def send(method, path, token, **body):
        headers = {"Authorization": f"Bearer {token * 16}", "Host": "ranker.example"}
        return session.request(method, f"https://127.0.0.1:{port}{path}", json=body or None, headers=headers)

    with ltr_serve(text_model().folder, "--log", tmp_path / "log", env=os.environ | tokens) as served:
        (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, plain=plain, upstream=served.url))
        command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        with server(command, f"http://127.0.0.1:{plain}"), requests.Session() as session:
            session.trust_env, session.verify = False, str(tmp_path / "cert.pem")
            document = {"doc_id": "shop//oar 1", "title": "Oar"}
            assert [send("PUT", "/documents", t, documents=[document]).status_code for t in "xsw"] == [401, 403, 200]
            search_id = send("POST", "/rank", "s", query="oar", candidates=["shop//oar 1"]).json()["search_id"]
            assert send("POST", "/feedback", "w", search_id=search_id, doc_id="shop//oar 1", action="click").ok
            assert send("DELETE", f"/documents/{quote('shop//oar 1', safe='')}", "w").json() == {"deleted": 1}
            assert {send("GET", path, "x").status_code for path in ("/", "/health", "/docs")} == {200}


def test_a_server_with_no_shared_disk_follows_the_registry(tmp_path):
    from mlflow import MlflowClient

    from ltr_assets.tracking.pyfunc import write_mlflow_model

    models, url = [table_model(), text_model()], f"http://127.0.0.1:{(port := free_port())}"
    command = ["mlflow", "server", "--port", port, "--workers", 1, "--backend-store-uri", "sqlite:///mlflow.db"]
    with ExitStack() as registry:
        quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        registry.enter_context(server([sys.executable, "-m", *command], f"{url}/health", cwd=tmp_path, env=quiet))
        client = MlflowClient(url)
        client.create_registered_model("shop")
        for number, model in enumerate(models, 7):
            run = client.create_run("0").info
            write_mlflow_model(model.folder, tmp_path / run.run_id)
            client.log_artifacts(run.run_id, str(tmp_path / run.run_id), "model")
            client.create_model_version("shop", f"{run.artifact_uri}/model", run.run_id, {"ltr_version": number})
        client.set_registered_model_alias("shop", "champion", "1")
        with ltr_serve("models:/shop@champion", env=os.environ | {"MLFLOW_TRACKING_URI": url}) as served:
            assert served.json("/health")["version"] == 7
            client.set_registered_model_alias("shop", "champion", "2")
            wait_until(lambda: served.json("/health")["version"] == 8)
            registry.close()
            wait_until(lambda: served.json("/health")["stale"])
            assert served.json("/rank", {"query": "tent"})["results"] == text_model().ranker.rank_query("tent")
