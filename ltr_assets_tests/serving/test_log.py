import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr
from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.pipeline import data
from ltr_assets.serving.live_model import LiveModel
from ltr_assets.serving.log_writer import LogWriter
from ltr_assets.serving.options import Options
from ltr_assets.serving.searcher import Searcher, Side
from ltr_assets.sources.formats.search_log import impressions
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.server_logs import is_search_log
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import Models, Version, write_models
from ltr_assets.store.locating import locate
from ltr_assets_tests.bundles import embedded, table_model, text_model, vector_model
from ltr_assets_tests.servers import client_of, live_of
from ltr_assets_tests.support import build_of, write_dataset


def read(folder):
    reading = Reading(Settings())
    return impressions(sorted(folder.glob("clicks-*")), reading), [finding.message for finding in reading.findings]


def entry(query="tent", doc_ids="ab", second=0):
    results = [{"doc_id": doc_id, "position": place, "values": {}} for place, doc_id in enumerate(doc_ids, 1)]
    return {
        "time": f"2026-01-01T00:{second // 60:02}:{second % 60:02}Z",
        "query": query,
        "context": {},
        "results": results,
    }


def test_a_search_is_logged_as_it_was_shown_and_repeated_feedback_counts_once(tmp_path):
    client, candidates = client_of(text_model(), log=LogWriter(tmp_path)), ["d0001", "d0002", "d0003"]
    search = {"query": "tent", "candidates": [{"doc_id": doc_id, "authority": 7} for doc_id in candidates], "offset": 1}
    answer = client.post("/rank", json=search | {"context": {"device": "phone"}, "date": "2024-03-31"}).json()
    assert answer["results"] == text_model().ranker.rank_query(**search)
    second, third = (result["doc_id"] for result in answer["results"])
    for doc_id, action in [(second, "click"), (second, "click"), (third, "conversion")]:
        feedback = {"search_id": answer["search_id"], "doc_id": doc_id, "action": action}
        assert client.post("/feedback", json=feedback).status_code == 200
    rows, warnings = read(tmp_path)
    names = ["doc_id", "position", "clicked", "converted", "value.authority", "context.device", "date"]
    shared = [7, "phone", "2024-03-31T00:00:00.000000Z"]
    assert (rows[names].to_numpy().tolist(), warnings) == ([[second, 2, 1, 0, *shared], [third, 3, 1, 1, *shared]], [])


def test_a_feature_table_model_logs_the_features(tmp_path):
    client = client_of(table_model(), log=LogWriter(tmp_path))
    rows = client.get("/model").json()["example"]["candidates"]
    client.post("/rank", json={"query": "tent", "candidates": rows})
    logged = read(tmp_path)[0].set_index("doc_id")["value.price (€)"].to_dict()
    assert logged == pytest.approx({row["doc_id"]: row["price (€)"] for row in rows})


def test_logging_is_off_unless_asked_for(client):
    search_id = client.post("/rank", json={"query": "tent"}).json()["search_id"]
    refused = client.post("/feedback", json={"search_id": search_id, "doc_id": "d0001", "action": "click"})
    assert (refused.status_code, "--log" in refused.json()["detail"]) == (422, True)
    with pytest.raises(InputError, match="Add --log"):
        Options(explore=0.1).check()


def test_feedback_must_name_a_search_and_one_of_its_results(tmp_path):
    search_id = LogWriter(tmp_path).search(entry())
    restarted, (day, machine, _, secret) = LogWriter(tmp_path), search_id.split("-")
    for wrong in (
        "",
        "../../x",
        f"{day}-{machine}-0-{'0' * 12}",
        *(f"{day}-{machine}-{n}-{secret}" for n in (5, 9999)),
    ):
        with pytest.raises(InputError, match="No search with the id"):
            restarted.feedback(wrong, "a", "click")
    with pytest.raises(InputError, match="did not return 'c'"):
        restarted.feedback(search_id, "c", "click")


def test_feedback_may_reach_another_server(tmp_path, monkeypatch):
    search_id = LogWriter(tmp_path / "one").search(entry())
    monkeypatch.setattr("socket.gethostname", lambda: "second")
    other = LogWriter(tmp_path / "two")
    other.search(entry(doc_ids="z"))
    other.feedback(search_id, "b", "click")
    assert "Gather the logs" in read(tmp_path / "two")[1][0]
    for path in (tmp_path / "one").iterdir():
        path.rename(tmp_path / "two" / path.name)
    rows, warnings = read(tmp_path / "two")
    assert (rows["doc_id"][rows["clicked"] == 1].tolist(), warnings) == (["b"], [])


def test_half_a_line_harms_neither_a_reader_nor_later_lines(tmp_path):
    log = LogWriter(tmp_path)
    log.search(entry())
    [path] = tmp_path.glob("clicks-*")
    path.write_bytes(path.read_bytes() + path.read_bytes()[:90])
    assert (len(read(tmp_path)[0]), read(tmp_path)[1]) == (2, [])
    log.feedback(log.search(entry()), "a", "click")
    rows, [warning] = read(tmp_path)
    assert (rows["clicked"].tolist(), "line 2: a line is cut short" in warning) == ([0, 0, 1, 0], True)


def rewritten_log(folder, rewrite):
    """Two searches with a click on the second; then each event goes through `rewrite`."""
    log = LogWriter(folder)
    log.search(entry("feedback"))
    log.feedback(log.search(entry()), "a", "click")
    [path] = folder.glob("clicks-*")
    path.write_text("".join(rewrite(json.loads(line)) + "\n" for line in path.read_text().splitlines()))
    return path


def test_a_log_that_another_program_saved_again_reads_the_same(tmp_path):
    path = rewritten_log(tmp_path, lambda event: json.dumps(event, sort_keys=True))
    assert is_search_log(path.rename(tmp_path / "clicks-old.JSONL"))
    rows, warnings = read(tmp_path)
    assert (rows["clicked"].tolist(), warnings) == ([0, 0, 1, 0], [])


@pytest.mark.parametrize("damage", [{"query": None}, {"results": [{}]}, {"event": "other"}, {"log_format": None}])
def test_a_line_that_lacks_a_value_is_named_and_left_out(tmp_path, damage):
    rewritten_log(tmp_path, lambda event: json.dumps(event | damage if event.get("query") == "feedback" else event))
    rows, [warning] = read(tmp_path)
    assert (rows["clicked"].tolist(), "line 1: a line is cut short or damaged" in warning) == ([1, 0], True)


def test_a_newer_format_is_refused_whatever_its_keys(tmp_path):
    rewritten_log(tmp_path, lambda _: '{"log_format": 2}')
    with pytest.raises(InputError, match="line 1: the log has format 2"):
        read(tmp_path)


def test_writers_at_once_lose_nothing(tmp_path):
    def write(_):
        log = LogWriter(tmp_path)
        log.feedback(log.search(entry("x" * 20_000)), "b", "click")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(64)))
    rows, warnings = read(tmp_path)
    assert (rows["clicked"].tolist(), warnings) == ([0, 1] * 64, [])


def test_a_log_that_cannot_be_written_fails_feedback_but_no_search(tmp_path):
    client = client_of(text_model(), log=LogWriter(tmp_path / "log"))
    answer = client.post("/rank", json={"query": "tent"}).json()
    (tmp_path / "log").rename(tmp_path / "moved")
    feedback = {"search_id": answer["search_id"], "doc_id": answer["results"][0]["doc_id"], "action": "click"}
    assert client.post("/rank", json={"query": "tent"}).json()["results"] == answer["results"]
    assert client.post("/feedback", json=feedback).status_code == 503
    assert "ltr_log_failing 1.0" in client.get("/metrics").text


def test_the_files_train_while_they_are_written(tmp_path, monkeypatch):
    folder, random = write_dataset(tmp_path / "shop"), Random(0)
    (folder / "documents.csv").write_text("doc_id,title\na,Tent\nb,Stove\n")
    (folder / "clicks.csv").write_text("query,doc_id,position,clicked,time\nolder,a,1,1,2025-01-01\n")
    log, read_corpus = LogWriter(folder), data.read_corpus
    for second in range(100):
        log.feedback(log.search(entry(f"query {second % 5}", random.sample("ab", 2), second)), "b", "click")
    monkeypatch.setattr(data, "read_corpus", lambda *a, **k: (read_corpus(*a, **k), log.search(entry()))[0])
    corpus = data.corpus_of(build_of(folder))
    grades = corpus.judgments.groupby("doc_id")["relevance"].mean()
    assert (grades["b"] > grades["a"], corpus.notes["clicks"]["impressions"]) == (True, 1 + 100 * 2)
    assert sum(file["rows"] for file in corpus.notes["files"] if file["read_as"] == "clicks") == 1 + 100 * 2


def test_exploring_swaps_in_its_share_of_searches_and_logs_the_order_shown(tmp_path):
    searcher = Searcher(live_of(table_model()), LogWriter(tmp_path), explore=0.25, random=Random(0))
    rows = [{"doc_id": n, "clicks": n / 5, "bm25": n / 5, "price (€)": 0, "listed": None} for n in range(5)]
    usual = table_model().ranker.rank_query("", rows)
    pages = [searcher.search({"query": "", "candidates": rows})["results"] for _ in range(200)]
    assert sum(page != usual for page in pages) == pytest.approx(50, abs=15)
    assert {tuple(result.score for result in page) for page in pages} == {tuple(result.score for result in usual)}
    assert read(tmp_path)[0]["doc_id"].tolist() == [result.doc_id for page in pages for result in page]


def test_an_interleaving_finds_the_side_that_searchers_prefer(tmp_path, monkeypatch):
    live, logged = live_of(table_model(), version=3), []
    searcher = Searcher(live, LogWriter(tmp_path), sides=[Side(live, is_baseline=True), Side(live)], random=Random(0))
    random = Random(1)
    for _ in range(150):
        rows = [dict(zip(["bm25", "clicks", "price (€)"], iter(random.random, 2), strict=False)) for _ in range(6)]
        answer = searcher.search(
            {"query": "", "candidates": [r | {"doc_id": n, "listed": "2023-01-01"} for n, r in enumerate(rows)]}
        )
        assert [result.score for result in answer["results"]] == [1 / position for position in range(1, 7)]
        best = max(range(6), key=lambda n: rows[n]["bm25"] + 2 * rows[n]["clicks"] - rows[n]["price (€)"])
        searcher.log.feedback(answer["search_id"], str(best), "click")
    monkeypatch.setattr("ltr_assets.tracking.interleaving.log_outcome", lambda outcome, _: logged.append(outcome))
    printed = json.loads(
        CliRunner().invoke(ltr, ["experiment", str(tmp_path), "--json"], catch_exceptions=False).stdout
    )
    assert (printed["a"], printed["winner"], printed["searches"]) == ("the baseline of version 3", "version 3", 150)
    assert [outcome.b_wins for outcome in logged] == [printed["b_wins"]]


def test_interleaved_pages_neither_repeat_nor_skip(tmp_path):
    live = live_of(text_model())
    searcher = Searcher(live, LogWriter(tmp_path), explore=1, sides=[Side(live, is_baseline=True), Side(live)])

    def ids(offset, k):
        return [result.doc_id for result in searcher.search({"query": "tent", "offset": offset, "k": k})["results"]]

    for start in (0, 240):
        assert sorted(ids(start, 7) + ids(start + 7, 7) + ids(start + 14, 7)) == sorted(set(ids(start, 21)))
        assert len(ids(start, 21)) == 21


def test_the_sides_are_versions_the_live_model_or_a_baseline(tmp_path):
    dataset, folders = Dataset("shop", tmp_path), [text_model().folder, table_model().folder]
    dataset.register()
    write_models(dataset, Models(2, [Version(n, str(folder), "", "", "", {}) for n, folder in enumerate(folders, 1)]))
    live = LiveModel(lambda: locate("shop"))

    def sides(*names):
        found = Options(reference="shop", interleave=names).sides(live)
        return [(s.model.served.name, s.is_baseline, s.model.served.ranker is live.served.ranker) for s in found]

    assert sides("1", "2") == [("version 1", False, False), ("version 2", False, True)]
    assert sides("live", "baseline") == [("version 2", False, True), ("version 2", True, True)]
    with pytest.raises(InputError, match="no version 3"):
        sides("3", "live")


@pytest.mark.parametrize("model", [text_model, vector_model])
def test_a_log_beside_judged_queries_trains_on_every_search(tmp_path, model):
    folder = shutil.copytree(model().source, tmp_path / "shop")
    searcher, titles = Searcher(live_of(model()), LogWriter(folder)), pd.read_csv(folder / "documents.csv")["title"]
    queries = [f"{title} again" for title in titles.dropna().unique()[:20]]
    vectors = dict(zip(queries, embedded(pd.Series(queries), 6).tolist(), strict=True))
    for number, query in enumerate(queries * 3):
        supplied = {"vector": vectors[query]} if model is vector_model else {}
        answer = searcher.search({"query": query, "date": f"2024-03-01T00:{number:02}", **supplied})
        searcher.log.feedback(answer["search_id"], answer["results"][number % 3].doc_id, "click")
    corpus = data.corpus_of(build_of(folder))
    assert set(corpus.queries["query"]) == set(queries) and corpus.notes["clicks"]["clicks"] == 60
    if model is vector_model:
        assert corpus.query_vectors == pytest.approx(np.array([vectors[text] for text in corpus.queries["query"]]))
