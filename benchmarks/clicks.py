"""Does a model that learned from a log beat a lookup of past clicks?

    python benchmarks/clicks.py [--users position cascade trust alone] [--searches 20000] [--max-searches 20000]
    python benchmarks/clicks.py --scale 10000000

A simulated shop writes 60 days of log. The model is trained with the defaults and given the newest history. It then
ranks the searches of the next 7 days, and is scored by what the simulated users truly like.
`--scale` instead measures reading that many impressions and building their history features.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.metrics import JudgedRun, compare
from ltr_assets.pipeline.evaluation import evaluation_summary
from ltr_assets.pipeline.features import feature_tables
from ltr_assets.pipeline.newest_history import with_newest_history
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.traffic import FREQUENT_FROM
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.schema import query_identity
from ltr_assets.sources.clicks.simulation import DAYS, Shop
from ltr_assets.store.datasets import open_dataset

USERS = ("position", "cascade", "trust", "alone")
FUTURE_SEARCHES, FUTURE_DAYS = 1000, 7


def build_of(folder, settings):
    dataset = open_dataset(folder, settings)
    return Build(dataset, dataset.settings(settings))


def measure(users, searches, settings, folder):
    """With `alone`, the log has only the clicks of `position` users, and the rankers retrieve their candidates."""
    shop = Shop()
    log = shop.log(searches, "position" if users == "alone" else users)
    clicked = log[log["clicked"] == 1]
    shop.documents.to_csv(folder / "documents.csv", index=False)
    (clicked[["query", "doc_id", "time"]] if users == "alone" else log).to_csv(folder / "clicks.csv", index=False)
    build = build_of(folder, settings)
    summary = evaluation_summary(build)
    ranker = BundleRanker(build.dataset.state / with_newest_history(build, Bundle.open(build.folder(lambdamart_model))))

    past = clicked.groupby([clicked["query"].map(query_identity), "doc_id"]).size()
    future = shop.searches(FUTURE_SEARCHES, DAYS, FUTURE_DAYS)
    shown, doc_ids = shop.results(future), shop.documents["doc_id"].to_numpy()
    runs, traffic = {"Hybrid": [], "Past clicks": [], "Model": []}, []
    for number, search in enumerate(future.itertuples()):
        given = None if users == "alone" else doc_ids[shown[number]].tolist()
        key = query_identity(search.query)
        counts = past[key].sort_values(ascending=False, kind="stable") if key in past else pd.Series(dtype=int)
        hybrid = [result.doc_id for result in ranker.rank_baseline(search.query, given, 100)]
        lookup = [*hybrid, *([] if given else [doc_id for doc_id in counts.index if doc_id not in hybrid])]
        lookup = counts.reindex(lookup, fill_value=0).sort_values(ascending=False, kind="stable").index.tolist()
        model = [result.doc_id for result in ranker.rank_query(search.query, given, context={"device": search.device})]
        for run, ranking in zip(runs.values(), (hybrid, lookup, model), strict=True):
            run += [(f"{number:05}", doc_id, -rank) for rank, doc_id in enumerate(ranking[:10])]
        traffic.append(counts.sum())

    truth = pd.DataFrame({"query_id": [f"{n:05}" for n in range(len(future)) for _ in shown[0]]})
    truth = truth.assign(doc_id=doc_ids[shown.ravel()], relevance=shop.appeal(future, shown).ravel())
    ndcg = {}
    for name, rows in runs.items():
        run = pd.DataFrame(rows, columns=["query_id", "doc_id", "score"])
        ndcg[name] = JudgedRun(run, truth, gain="linear").ndcg(run["score"])
    ndcg, traffic = pd.DataFrame(ndcg), np.array(traffic)
    kinds = {
        "all": traffic >= 0,
        "frequent": traffic >= FREQUENT_FROM,
        "rare": (traffic > 0) & (traffic < FREQUENT_FROM),
    }
    for kind, chosen in (kinds | {"new": traffic == 0}).items():
        low, high = compare(ndcg["Past clicks"][chosen], ndcg["Model"][chosen]).difference_interval
        means = " | ".join(f"{mean:.3f}" for mean in ndcg[chosen].mean())
        print(f"| {users} | {kind} | {chosen.mean():.0%} | {means} | {low:+.3f} to {high:+.3f} |", flush=True)
    return f"{users}: {summary['verdict']['message']}"


def write_large_log(path, impressions):
    """Ids only, so that nothing but reading and the history is measured."""
    rng, searches = np.random.default_rng(0), impressions // 10
    query = (rng.zipf(1.2, searches) % (searches // 5)).repeat(10)
    search, position = np.arange(searches).repeat(10), np.tile(np.arange(1, 11), searches)
    slot = (position + rng.integers(3, size=searches).repeat(10)) % 12
    log = pd.DataFrame({"search_id": search, "time": 1_700_000_000 + search * (90 * 86400 // searches), "query": query})
    log["query"], log["doc_id"] = "query " + log["query"].astype("str"), (query * 7919 + slot) % 100_000
    log.assign(position=position, clicked=(rng.random(len(log)) < 0.3 / position).astype(int)).to_csv(path, index=False)


def scale(impressions, settings, folder):
    writer = multiprocessing.Process(target=write_large_log, args=(folder / "clicks.csv", impressions))
    writer.start()
    writer.join()
    wall, cpu, build = time.perf_counter(), time.process_time(), build_of(folder, settings)
    tables = build.result(feature_tables)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{impressions:,} impressions to {tables.train_rows:,} training rows: ", end="")
    print(f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU, {peak:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--users", nargs="+", choices=USERS, default=USERS)
    parser.add_argument("--searches", type=int, default=20_000)
    parser.add_argument("--max-searches", type=int, default=20_000)
    parser.add_argument("--scale", type=int, metavar="IMPRESSIONS")
    options = parser.parse_args()
    settings = {"data": {"max_searches": options.max_searches}}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("LTR_HOME", scratch)
        folders = {name: Path(scratch, f"{name}-{Path(scratch).name}") for name in (*options.users, "scale")}
        for folder in folders.values():
            folder.mkdir()
        if options.scale:
            return scale(options.scale, settings, folders["scale"])
        print(
            "| Users | Queries | Traffic | Hybrid | Past clicks | Model | Model over past clicks |\n" + "|---" * 7 + "|"
        )
        verdicts = [measure(users, options.searches, settings, folders[users]) for users in options.users]
        return print("", *verdicts, sep="\n")


if __name__ == "__main__":
    main()
