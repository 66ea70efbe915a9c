import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from ltr_assets.serving import live_model
from ltr_assets.serving.live_model import LiveModel
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.locating import Location
from ltr_assets_tests.bundles import table_model, text_model, trained, vector_model
from ltr_assets_tests.servers import Connection, ltr_serve, point_at, wait_until
from ltr_assets_tests.support import ltr


def test_a_real_server_follows_the_pointer_and_survives_a_cut_model(tmp_path):
    dataset, first, second = Dataset("gear", tmp_path), text_model(), vector_model()
    broken = shutil.copytree(first.folder, tmp_path / "broken") / "lambdamart_model.txt"
    broken.write_bytes(broken.read_bytes()[:900])
    point_at(dataset, first.folder)
    with ltr_serve() as served:
        point_at(Dataset("newcomer", tmp_path), second.folder)
        point_at(dataset, broken.parent)
        wait_until(lambda: served.json("/health")["stale"])
        assert served.json("/rank", {"query": "tent"})["results"] == first.ranker.rank_query("tent")
        assert "ltr_model_stale 1.0" in served.text("/metrics")[1]
        for model in (second, first):
            point_at(dataset, model.folder)
            healthy = {"status": "ok", "version": 1, "model_version": model.ranker.bundle.id, "stale": False}
            wait_until(lambda: served.json("/health") == healthy)  # noqa: B023
        assert served.process.output().count("lambdamart_model.txt differs") == 1
        assert "Traceback" not in served.process.output()


def test_a_bundle_that_arrives_late_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(live_model, "RETRY_SECONDS", 0)
    folders = [vector_model().folder]
    live = LiveModel(lambda: Location(folders[-1]))
    folders.append(shutil.copytree(table_model().folder, tmp_path / "half", ignore=shutil.ignore_patterns("*.txt")))
    live.refresh()
    assert ("is missing" in live.problem, live.served.ranker.bundle.id) == (True, vector_model().ranker.bundle.id)
    shutil.copy(table_model().folder / "lambdamart_model.txt", folders[-1])
    live.refresh()
    assert (live.problem, live.served.ranker.bundle.id) == (None, table_model().ranker.bundle.id)


def test_nothing_to_serve():
    done = ltr("serve", "--port", 0)
    assert (done.returncode, done.stderr.startswith("Error: No data set has run")) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_ten_thousand_requests_from_sixteen_clients_across_a_promotion_and_a_rollback(tmp_path, workers):
    dataset, first = Dataset("gear", tmp_path), text_model()
    second = trained(first.source, model={"rounds": 5})
    queries = first.queries["query"].tolist()[:25]
    expected = {m.ranker.bundle.id: m.ranker.rank_many(queries) for m in (first, second)}
    point_at(dataset, first.folder)

    def ask(client):
        connection, versions = Connection(served.port), Counter()
        for number in range(10_000 // 16):
            if client == 0 and number in (100, 400):
                point_at(dataset, (second if number == 100 else first).folder)
            place = (client + number) % len(queries)
            answer = connection.json("/rank", {"query": queries[place]})
            assert answer["results"] == expected[answer["model_version"]][place]
            versions[answer["model_version"]] += 1
        return versions

    with ltr_serve("--workers", workers) as served, ThreadPoolExecutor(16) as clients:
        versions = sum(clients.map(ask, range(16)), Counter())
        assert (versions.keys(), versions.total()) == (expected.keys(), 10_000)
        wait_until(lambda: 'ltr_requests_total{path="/rank",status="200"} 10000.0' in served.text("/metrics")[1])
        wait_until(lambda: served.json("/health")["model_version"] == first.ranker.bundle.id)
