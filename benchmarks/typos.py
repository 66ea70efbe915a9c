"""How much NDCG@10 the model and the baseline lose when each query has one typing error.

    python -m benchmarks.typos [COLLECTION...] [--set NAME=VALUE]... [--no-test]

In one word of four letters or more that is no stop word, a letter is dropped, added, changed, or swapped with the next.
"""

import os
import random
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase

import click
import pandas as pd

from ltr_assets.cli._options import set_option
from ltr_assets.index.words.analyzer import stop_words_of
from ltr_assets.metrics import JudgedRun
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.data import FoldBuild, judgments_of, split_queries
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.datasets import open_dataset

STOP_WORDS = stop_words_of("english")


def mistyped(query, rng):
    words = [word for word in re.finditer(r"[A-Za-z]{4,}", query) if word[0].lower() not in STOP_WORDS]
    typed = query
    while words and typed.lower() == query.lower():
        word = rng.choice(words)
        place, letter = rng.randrange(word.start(), word.end() - 1), rng.choice(ascii_lowercase)
        first, second = query[place : place + 2]
        slip = rng.choice([second, first + letter + second, letter + second, second + first])
        typed = query[:place] + slip + query[place + 2 :]
    return typed


def measure(build):
    ranker, queries, rng = BundleRanker(build.folder(lambdamart_model)), split_queries(build), random.Random(0)
    queries = queries[queries["split"] == "test"]
    clean = source_of(build).requests(ranker, queries)

    def ndcg(rank, requests):
        rankings = (rank(one.query, one.candidates, 10, date=one.date) for one in requests)
        rows = [
            (i, r.doc_id, r.score) for i, ranking in zip(queries["query_id"], rankings, strict=True) for r in ranking
        ]
        run = pd.DataFrame(rows, columns=["query_id", "doc_id", "score"])
        return JudgedRun(run, judgments_of(build, "test")).ndcg(run["score"]).mean()

    with_typos = [replace(request, query=mistyped(request.query, rng)) for request in clean]
    for name, rank in (("model", ranker.rank_query), ("baseline", ranker.rank_baseline)):
        before, after = ndcg(rank, clean), ndcg(rank, with_typos)
        yield f"{name} | {before:.4f} | {after:.4f} | {after / before - 1:+.1%}"


@click.command(help=__doc__)
@click.argument("collections", nargs=-1)
@click.option("--test/--no-test", default=True, help="Use a fold of the other queries while you choose settings.")
@set_option
def main(collections, test, overrides):
    data = Path(os.environ.get("LTR_TEST_DATA", "../shared/data"))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("LTR_HOME", scratch)
        for name in collections or ("travel", "dbpedia"):
            dataset = open_dataset(data / name, overrides)
            build = Build(dataset, dataset.settings(overrides))
            for row in measure(build if test else FoldBuild(build, 1, 2)):
                print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
