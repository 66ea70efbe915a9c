"""From documents alone to a learned ranker, with simulated searchers: serve, log, retrain, interleave.

    python examples/search_loop.py COLLECTION WORK

COLLECTION has documents.csv, queries.csv and judgments.csv. The judgments are the searchers' taste: they decide what
is clicked, and the product never sees them. WORK is a new folder, which becomes LTR_HOME.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import pandas as pd
import requests

LTR = [sys.executable, "-m", "ltr_assets"]
SETTINGS = """# A small log gives noisy labels, which hide much of a real gain.
# So the gate asks only for a gain that is not chance, and the interleaving decides.
[gate]
min_gain = 0
"""


class Server:
    def __init__(self, url: str) -> None:
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False

    def post(self, path: str, **body: object) -> dict:
        response = self.session.post(self.url + path, json=body)
        response.raise_for_status()
        return response.json()


class Searchers:
    """The nth most common query is asked in proportion to 1/n, and rank n is looked at one time in n."""

    def __init__(self, collection: Path, seed: int) -> None:
        queries, judgments = (pd.read_csv(collection / f"{name}.csv", dtype=str) for name in ("queries", "judgments"))
        judged = judgments.merge(queries, on="query_id")
        self.grades = {(row.query, row.doc_id): float(row.relevance) for row in judged.itertuples()}
        self.top_gain = 2 ** max(self.grades.values()) - 1
        self.random = random.Random(seed)
        self.queries = sorted(set(judged["query"]))
        self.random.shuffle(self.queries)
        self.weights = [1 / place for place in range(1, len(self.queries) + 1)]

    def search(self, server: Server, count: int) -> None:
        for query in self.random.choices(self.queries, self.weights, k=count):
            answer = server.post("/rank", query=query)
            for rank, result in enumerate(answer["results"], 1):
                appeal = 0.1 + 0.9 * (2 ** self.grades.get((query, result["doc_id"]), 0) - 1) / self.top_gain
                if self.random.random() < appeal / rank:
                    server.post("/feedback", search_id=answer["search_id"], doc_id=result["doc_id"], action="click")

    def first_grades(self, dataset: Path) -> dict[str, float]:
        """The mean true grade of the live model's first result. A document that was not judged counts as 0."""
        from ltr_assets import Ranker

        rankings = zip(self.queries, Ranker.load(dataset).rank_many(self.queries, k=1), strict=True)
        grades = pd.Series([self.grades.get((query, first.doc_id), 0) for query, (first,) in rankings])
        return {"over searches": grades @ self.weights / sum(self.weights), "over queries": grades.mean()}


def ltr(*arguments: object) -> None:
    print("\n$ ltr", *arguments, flush=True)
    if code := subprocess.run([*LTR, *map(str, arguments)]).returncode:
        sys.exit(code)


@contextmanager
def serving(*arguments: object) -> Iterator[Server]:
    print("\n$ ltr serve", *arguments, flush=True)
    command = [*LTR, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            server = Server(process.stdout.readline().rpartition(" ")[2].strip())
            while process.poll() is None:
                try:
                    server.session.get(f"{server.url}/health")
                    break
                except requests.RequestException:
                    time.sleep(0.1)
            yield server
        finally:
            process.terminate()


def decide(shop: Path, searchers: Searchers, searches: int) -> None:
    """Mix the new version with the live one, and promote it if searchers prefer it."""
    with serving(shop, "--log", shop, "--interleave", "live", 2) as server:
        searchers.search(server, searches)
    ltr("experiment", shop)
    outcome = json.loads(subprocess.check_output([*LTR, "experiment", shop, "--json"]))
    if outcome["winner"] == outcome["b"]:
        ltr("promote", shop)


@click.command(help=__doc__)
@click.argument("collection", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--searches", default=6000, help="How many are logged before the retrain.")
@click.option("--seed", default=0)
def main(collection: Path, work: Path, searches: int, seed: int) -> None:
    shop, searchers = work / "shop", Searchers(collection, seed)
    if shop.exists():
        raise click.UsageError(f"{shop} exists already. Give a new folder as WORK.")
    shop.mkdir(parents=True)
    shutil.copy(collection / "documents.csv", shop)
    (shop / "ltr.toml").write_text(SETTINGS)
    os.environ["LTR_HOME"] = str(work)

    ltr("run", shop, "--baseline-only")
    before = searchers.first_grades(shop)
    with serving(shop, "--log", shop, "--explore", 0.2) as server:
        searchers.search(server, searches)
        ltr("run", shop, "--no-promote")
    decide(shop, searchers, searches // 6)
    after = searchers.first_grades(shop)

    for name, old in before.items():
        print(f"True grade of the first result, {name}: {old:.2f} -> {after[name]:.2f} ({after[name] / old - 1:+.0%})")
    (work / "grades.json").write_text(json.dumps({"before": before, "after": after}))


if __name__ == "__main__":
    main()
