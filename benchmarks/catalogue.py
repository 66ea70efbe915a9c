"""What fresh values and changed documents cost: python benchmarks/catalogue.py DATASET

DATASET is a data set with a live text model that has an encoder and a column of numbers, or a bundle's folder. The
changes go to a temporary store. The cases take turns on each query, so that a busy moment falls on all alike.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.live import find_bundle

CANDIDATES = 100
BATCH = 500


def medians(cases, queries, clock):
    """Each case's median milliseconds, on the second of two passes."""
    for _ in range(2):
        seconds = {label: [] for label in cases}
        for query in queries:
            for label, case in cases.items():
                started = clock()
                case(query)
                seconds[label].append(clock() - started)
    return {label: 1000 * statistics.median(times) for label, times in seconds.items()}


def report(title, times):
    first = next(iter(times.values()))
    print(f"\n| {title} | ms | More than the first row |\n|---|---|---|")
    for label, ms in times.items():
        print(f"| {label} | {ms:.2f} | {ms - first:+.2f} ms, {ms / first - 1:+.0%} |")


def passed_in(ranker, queries, column, clock):
    found = {query: ranker.rank_query(query, k=CANDIDATES, fields=["title"]) for query in queries}
    ids = {query: [result.doc_id for result in results] for query, results in found.items()}
    prices = {query: [{"doc_id": doc_id, column: random.random()} for doc_id in ids[query]] for query in queries}
    texts = {
        query: [{"doc_id": f"new {result.doc_id}", **result.fields} for result in results]
        for query, results in found.items()
    }
    lists = {"Ids": ids, f"Ids with a fresh `{column}`": prices, "New texts, seen before": texts}
    cases = {label: lambda query, given=given: ranker.rank_query(query, given[query]) for label, given in lists.items()}
    report(f"{CANDIDATES} candidates", medians(cases, queries, clock))


def changed(bundle, plain, queries, column, count, scratch, clock):
    doc_ids = random.sample(list(plain.source.stored.ids), min(count, len(plain.source.stored.ids)))
    titles = [document["title"] or "" for document in plain.documents(doc_ids).values()]
    changes = {
        f"new values of `{column}`": [{"doc_id": doc_id, column: random.random()} for doc_id in doc_ids],
        "changed titles": [{"doc_id": i, "title": f"{title} again"} for i, title in zip(doc_ids, titles, strict=True)],
        "new documents": [{"doc_id": f"new {n}", "title": f"{title} anew"} for n, title in enumerate(titles)],
    }
    cases = {"No change": plain.rank_query}
    print("\n| Written in batches of 500 | A second |\n|---|---|")
    for number, (label, documents) in enumerate(changes.items()):
        ranker = BundleRanker(bundle, CatalogueStore(scratch / str(number), scratch / "vectors"))
        started = clock()
        for start in range(0, len(documents), BATCH):
            ranker.put_documents(documents[start : start + BATCH])
        print(f"| {label.capitalize()} | {len(documents) / (clock() - started):,.0f} |")
        cases[f"{len(documents):,} {label}"] = ranker.rank_query
    report("A search", medians(cases, queries, clock))


def paged(ranker, queries, column, clock):
    cases = {
        "The first page": ranker.rank_query,
        f"With a filter on `{column}`": lambda query: ranker.rank_query(
            query, filter={column: {"gt": random.random()}}
        ),
        "At offset 200": lambda query: ranker.rank_query(query, offset=200),
        "At offset 2,000": lambda query: ranker.rank_query(query, offset=2000),
    }
    report("A search", medians(cases, queries[:20], clock))


def steadiness(ranker, queries):
    changed = 0
    for query in queries:
        doc_ids = [result.doc_id for result in ranker.rank_query(query, k=50)]
        whole = [result.doc_id for result in ranker.rank_query(query, doc_ids) if result.doc_id != doc_ids[-1]]
        changed += whole[:10] != [result.doc_id for result in ranker.rank_query(query, doc_ids[:-1], 10)]
    print(f"Removing the last of 50 candidates changed the top 10 for {changed} of {len(queries)} queries.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--changes", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a machine that is busy")
    options = parser.parse_args()
    random.seed(0)
    bundle, clock = find_bundle(options.dataset), time.process_time if options.cpu else time.perf_counter
    ranker = BundleRanker(bundle)
    known = sorted(ranker.bundle.trained_queries)
    queries = random.sample(known, min(options.queries, len(known)))
    column = next(column.source for column in ranker.source.stored.layout.columns if column.kind == "number")
    steadiness(ranker, queries)
    passed_in(ranker, queries, column, clock)
    paged(ranker, queries, column, clock)
    with tempfile.TemporaryDirectory() as scratch:
        changed(bundle, ranker, queries, column, options.changes, Path(scratch), clock)


if __name__ == "__main__":
    main()
