"""Each feature through each interface that has it, at travel's size and at ten times that."""

import json
import shutil
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.speed.harness import LTR, heading, ltr_run, python, row
from benchmarks.speed.queries import client, travel_test_queries
from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.sources.clicks.simulation import Shop

SIZES = (1, 10)
CALLS = 60
THOROUGH_QUERIES = 300
FILTERS = {"wide": {"authority": {"gte": 3}}, "narrow": {"authority": {"gte": 60}}}
_ANY_GAIN = ("--min-gain", "0")
_JOB = ("-m", "dagster", "job", "execute", "-m", "ltr_assets.definitions", "-j")


def breadth(bench):
    _table("Judged queries", [_judged(bench, size) for size in SIZES])


def click_log(bench):
    _table("A click log", [_logged(bench, size) for size in SIZES])


def thorough(bench):
    _table(f"The thorough recipe, on {THOROUGH_QUERIES} queries", [_thorough(bench, size) for size in SIZES])


def _table(title, columns):
    heading(title, "Work", "Through", *(f"{size}x" for size in SIZES))
    for work in columns[0]:
        row(*work, *(f"{1000 * one[work]:.1f} ms" if one[work] < 0.5 else f"{one[work]:.1f} s" for one in columns))


def _judged(bench, size):
    folder, home, queries = _grown_travel(bench, size), bench.home_with_vectors(), travel_test_queries(bench)[:CALLS]
    seconds, bundle = _trained(folder, home)
    ranker = BundleRanker(bundle, CatalogueStore(bench.folder(), bench.folder()))
    titles = {
        query: [one.fields["title"] for one in ranker.rank_query(query, k=50, fields=["title"])] for query in queries
    }
    seconds |= _searches(bundle, home, queries)
    seconds["A search in a batch", "Python"] = _each(BundleRanker(bundle).rank_many, [queries]) / len(queries)
    for name, kept in FILTERS.items():
        seconds[f"A {name} filter", "Python"] = _each(lambda query, f=kept: ranker.rank_query(query, filter=f), queries)
    command = (*LTR, "rank", queries[0], "--dataset", bundle, "--filter", json.dumps(FILTERS["narrow"]))
    seconds["A narrow filter", "CLI"] = python(*command, LTR_HOME=home).seconds

    def new(tag, query):
        return {"doc_id": f"{tag} {query}", "title": f"{query} {tag}"}

    batches = [[new(f"{batch} {n}", query) for query in queries for n in range(8)] for batch in range(3)]
    seconds["Put one document", "Python"] = _each(lambda query: ranker.put_documents([new("a", query)]), queries)
    seconds["Put a document in a batch", "Python"] = _each(ranker.put_documents, batches) / len(batches[0])
    seconds["A search after those", "Python"] = _each(ranker.rank_query, queries)
    with client(bundle, home, "--log", bench.folder()) as send:
        answers = []
        http = {
            "A logged search": lambda query: answers.append(send("/rank", {"query": query})),
            "Feedback": lambda _: send("/feedback", _click_on(answers.pop())),
            "A narrow filter": lambda query: send("/rank", {"query": query, "filter": FILTERS["narrow"]}),
            "Put one document": lambda query: send("/documents", {"documents": [new("b", query)]}, "PUT"),
            "Rerank 50 known texts": lambda query: send("/v2/rerank", _rerank(query, titles[query])),
            "Rerank 50 new texts": lambda q: send("/v2/rerank", _rerank(q, [f"{one} {q[:9]}" for one in titles[q]])),
        }
        return seconds | {(work, "HTTP"): _each(call, queries) for work, call in http.items()}


def _logged(bench, size):
    folder, home, shop = bench.folder() / "shop", bench.home_with_vectors(), Shop(documents=600 * size)
    folder.mkdir()
    shop.documents.to_csv(folder / "documents.csv", index=False)
    shop.log(10_000 * size, "position").to_csv(folder / "clicks.csv", index=False)
    seconds, bundle = _trained(folder, home)
    return seconds | _searches(bundle, home, shop.searches(CALLS)["query"].tolist())


def _thorough(bench, size):
    folder, home = _grown_travel(bench, size), bench.home_with_vectors()
    queries, judgments = (pd.read_csv(folder / f"{name}.csv") for name in ("queries", "judgments"))
    queries = queries.sample(THOROUGH_QUERIES, random_state=0)
    queries.to_csv(folder / "queries.csv", index=False)
    judgments[judgments["query_id"].isin(queries["query_id"])].to_csv(folder / "judgments.csv", index=False)
    (folder / "ltr.toml").write_text('recipe = "thorough"')
    seconds, bundle = _trained(folder, home)
    return seconds | _searches(bundle, home, travel_test_queries(bench)[:CALLS])


def _trained(folder, home):
    """The seconds of a retrain that finds its vectors cached and a model live; and the bundle."""
    ltr_run(folder, home, *_ANY_GAIN)
    config = home / "force.json"
    config.write_text(json.dumps({"resources": {f"ltr_{folder.name}": {"config": {"force": True, "seed": 1}}}}))
    homes = {"LTR_HOME": home, "DAGSTER_HOME": home / "data" / "dagster"}
    job = python(*_JOB, f"retrain_{folder.name}", "--config", config, passing=(0, 1), **homes)
    assert any(home.glob("data/state/*/generation.json")), "Dagster's job did not start"
    again = ltr_run(folder, home, "--force", "--set", "seed=2", *_ANY_GAIN)
    seconds = {("A retrain", "CLI"): again, ("A retrain", "Dagster"): job}
    return {work: run.seconds for work, run in seconds.items()}, Path(again.result["paths"]["model"])


def _searches(bundle, home, queries):
    seconds = {("A search", "Python"): _each(BundleRanker(bundle).rank_query, queries)}
    seconds["A search", "CLI"] = python(*LTR, "rank", queries[0], "--dataset", bundle, LTR_HOME=home).seconds
    with client(bundle, home) as send:
        return seconds | {("A search", "HTTP"): _each(lambda query: send("/rank", {"query": query}), queries)}


def _grown_travel(bench, size):
    """travel, with further unjudged documents whose titles join the halves of two real ones."""
    folder = shutil.copytree(bench.data / "travel", bench.folder() / "travel", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    real, rng = pd.read_csv(folder / "documents.csv", dtype=str), np.random.default_rng(0)
    more, words = real.sample((size - 1) * len(real), replace=True, random_state=0), real["title"].str.split().tolist()
    pairs = ((words[a], words[b]) for a, b in rng.integers(len(real), size=(len(more), 2)))
    more["title"] = [" ".join(first[: len(first) // 2] + second[len(second) // 2 :]) for first, second in pairs]
    more["doc_id"], more["linking_titles"] = [f"more{number}" for number in range(len(more))], ""
    pd.concat([real, more]).to_csv(folder / "documents.csv", index=False)
    return folder


def _each(call, arguments):
    """The median seconds of a call."""
    seconds = []
    for argument in arguments:
        started = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def _click_on(answer):
    return {"search_id": answer["search_id"], "doc_id": answer["results"][0]["doc_id"], "action": "click"}


def _rerank(query, texts):
    return {"model": "travel", "query": query, "documents": texts}
