"""Write `home-0.1.0.tar.xz`: what release 0.1.0 stores for two small synthetic data sets, and what it answers.

The archive is a record of that release, so never write it with a later one:

    git worktree add /tmp/ltr-0.1.0 1396b70
    cd /tmp && PYTHONPATH=/tmp/ltr-0.1.0 python PATH/TO/make_home.py
"""

import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets import Ranker, run

HOME = Path("/tmp/ltr-fixture")
ARCHIVE = Path(__file__).with_name("home-0.1.0.tar.xz")
SETTINGS = """gate = { min_gain = -1.0, require_significance = false, max_champion_loss = 1.0 }
model = { rounds = 40 }
retrieval = { depth = 15, extra_depth = 5 }
"""

# Accents, symbols, stop words and other scripts, on which two analyzers are likely to differ.
THINGS = ["café crème", "C++ book", "C# course", "Wi-Fi router", "The Who on vinyl", "Straße map", "U.S. plug"]
THINGS += ["3.5mm jack", "piñata", "AT&T SIM", "東京 guide", "IT's manual"]
NEEDS = ["how to repair a {}", "which {} to buy", "is the {} safe or not", "{} for $5 & up", "cleaning of {}"]
TITLES = ["Repairing the {}", "A {} buyer’s guide", "To be safe with a {}", "{}: 50% off", "Cleaned-up {}"]
CATEGORIES = ["Électronique", "books", "home & garden"]


def vectors(rng, thing, need):
    meaning = np.hstack([np.eye(len(THINGS))[thing], 0.6 * np.eye(len(NEEDS))[need]])
    return (meaning + rng.normal(0, 0.25, meaning.shape)).round(2).astype(np.float32)


def write_shop(query_count):
    """A greater count adds queries, and leaves the documents and the earlier queries as they were."""
    rng, folder = np.random.default_rng(0), HOME / "shop"
    thing, need = np.arange(180) % len(THINGS), np.arange(180) % len(NEEDS)
    quality, day, category = rng.random(180), rng.integers(1000, size=180), rng.integers(3, size=180)
    documents = {
        "doc_id": [f"d{row}" for row in range(180)],
        "title": [TITLES[n].format(THINGS[t]) for t, n in zip(thing, need, strict=True)],
        "text": [f"Notes on it, and on the {THINGS[t]}. See {rng.choice(THINGS).upper()} too." for t in thing],
        "date": np.datetime64("2021-01-01") + day,
        "category": np.array(CATEGORIES)[category],
        "rating": np.where(rng.random(180) < 0.1, np.nan, (5 * quality + rng.normal(0, 0.5, 180)).round(1)),
    }
    asked_thing, asked_need = rng.integers(len(THINGS), size=72), rng.integers(len(NEEDS), size=72)
    queries = {
        "query_id": [f"q{row}" for row in range(72)],
        "query": [
            NEEDS[n].format(THINGS[t]) + rng.choice(["", " now", " at home", " for me"])
            for t, n in zip(asked_thing, asked_need, strict=True)
        ],
        "date": np.datetime64("2023-06-01") + np.arange(72),
    }
    merit = 0.5 * quality + 0.3 * day / 1000 + 0.2 * (category == 0)
    judgments = [
        (f"q{query}", f"d{doc}", np.digitize(merit[doc] + 0.4 * (need[doc] == asked_need[query]), [0.5, 0.7, 0.9]))
        for query in range(query_count)
        for doc in np.flatnonzero(thing == asked_thing[query])
    ]
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(documents).to_csv(folder / "documents.csv", index=False)
    pd.DataFrame(queries).head(query_count).to_csv(folder / "queries.csv", index=False)
    pd.DataFrame(judgments, columns=["query_id", "doc_id", "relevance"]).to_csv(folder / "judgments.csv", index=False)
    np.save(folder / "document_vectors.npy", vectors(rng, thing, need))
    np.save(folder / "query_vectors.npy", vectors(rng, asked_thing, asked_need)[:query_count])
    (folder / "ltr.toml").write_text(SETTINGS)
    return folder


def shop_requests():
    rng, requests = np.random.default_rng(1), []
    for thing, name in enumerate(THINGS):
        need = thing % len(NEEDS)
        query_vector, document_vector = vectors(rng, [thing] * 2, [need] * 2).tolist()
        request = {"query": NEEDS[need].format(name), "date": "2024-02-01", "vector": query_vector}
        given = [f"d{row}" for row in range(thing, 180, 18)]
        new = [
            {"doc_id": "new", "title": f"The naïve {name}", "date": "2024-01-15", "vector": document_vector},
            {"doc_id": "odd", "text": name.upper(), "category": "unseen", "rating": "4.5", "vector": query_vector},
            {"doc_id": given[0], "rating": None, "category": "books"},
        ]
        requests += [request | {"k": 20}, request | {"candidates": given}, request | {"candidates": new + given[1:]}]
    return requests + [requests[0] | {"query": query} for query in ("cafe creme", "the who", "to be or not", "c", "?")]


def write_table():
    rng, folder = np.random.default_rng(2), HOME / "table"
    rows = pd.DataFrame(rng.normal(size=(900, 3)).round(2), columns=["bm25", "clicks", "price"])
    rows["brand"] = rng.choice(["Acme", "Müller", "none of them"], 900)
    relevance = np.digitize(rows["bm25"] + rows["clicks"] - rows["price"] + (rows["brand"] == "Müller"), [1, 2, 3])
    rows.loc[::7, "price"] = np.nan
    ids = {"query_id": [f"q{row // 15}" for row in range(900)], "doc_id": [f"d{row}" for row in range(900)]}
    folder.mkdir()
    rows.assign(**ids, relevance=relevance).to_csv(folder / "features.csv", index=False)
    (folder / "ltr.toml").write_text(SETTINGS)
    candidates = json.loads(rows.assign(doc_id=ids["doc_id"]).head(30).to_json(orient="records"))
    return folder, [{"query": "", "candidates": candidates}]


def trained(folder, requests):
    outcome = run(folder)
    assert outcome["status"] == "promoted", outcome["message"]
    ranker = Ranker.load(folder.name)
    answers = [{result.doc_id: result.score for result in ranker.rank_query(**request)} for request in requests]
    kept = {name: outcome[name] for name in ("run_id", "mlflow_run_id", "model_ndcg")}
    return kept | {"requests": requests, "scores": answers}


def archived(member):
    """Leaves out the owner, Dagster's own history, and the copy of the package in each MLflow model."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if member.name.endswith(("data/dagster", "model/code/ltr_assets")) else member


if __name__ == "__main__":
    from ltr_assets.index.vector_cache import VectorCache  # where the release had it

    shutil.rmtree(HOME, ignore_errors=True)
    os.environ["LTR_HOME"] = str(HOME)
    expected = {
        "shop": [trained(write_shop(count), shop_requests()) for count in (60, 72)],
        "table": [trained(*write_table())],
    }
    (HOME / "expected.json").write_text(json.dumps(expected))
    cache = VectorCache(HOME / "data" / "vectors", "a made-up encoder")
    cache.vectors(["café crème"], "query", lambda chunks: [np.array([[0.6, 0.8]])])
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(HOME, ".", filter=archived)
