"""Small shops with supplied vectors, in which a model can pass on NDCG and still harm searchers."""

import zlib

import numpy as np
import pandas as pd

from ltr_assets_tests.support import write_dataset

BRANDS = ["acme", "brixo", "corvan", "delmar", "elwood", "fenwick", "garnet", "halden"]
LOOKS = ["walnut", "velvet", "marble", "copper", "rattan", "linen", "granite", "bamboo", "leather", "chrome"]
THINGS = ["sofa", "lamp", "table", "chair", "shelf", "mirror", "bench", "stool", "cabinet", "dresser", "desk", "vase"]
ROOMS = ["kitchen", "garden", "bedroom", "office", "hallway", "nursery"]


def embedded(texts, size=48):
    """A stand-in for an embedding model: the sum of one random vector for each word."""
    vectors = [
        [np.random.default_rng(zlib.crc32(w.encode())).normal(size=size) for w in text.lower().split()]
        for text in texts
    ]
    return np.array([np.sum(one, axis=0) for one in vectors], np.float32)


def write_shop(folder, documents, queries, judgments, toml="", **tables):
    write_dataset(folder, toml, documents=documents, queries=queries, judgments=judgments, **tables)
    texts = documents["title"] if "title" in documents else documents["text"]
    np.save(folder / "document_vectors.npy", embedded(texts))
    np.save(folder / "query_vectors.npy", embedded(queries["query"]))
    return folder


def _title(rng, *words):
    return " ".join([rng.choice(BRANDS), *words, f"model{rng.integers(100, 999)}"])


def bestseller_shop(seed=0):
    """Searchers want the best sellers of a kind of thing, whatever else the query says."""
    rng = np.random.default_rng(seed)
    things = rng.choice(THINGS, 480)
    titles = [_title(rng, rng.choice(LOOKS), thing) for thing in things]
    documents = pd.DataFrame({"doc_id": [f"d{n}" for n in range(480)], "title": titles, "sales": rng.random(480)})
    asked = [(look, thing) for look in LOOKS for thing in THINGS]
    queries = pd.DataFrame({"query_id": [f"q{n}" for n in range(120)], "query": [" ".join(words) for words in asked]})
    liked = [
        (f"q{n}", doc_id, 1)
        for n, (_, thing) in enumerate(asked)
        for doc_id in documents[things == thing].nlargest(10, "sales")["doc_id"].sample(4, random_state=n)
    ]
    return documents, queries, pd.DataFrame(liked, columns=["query_id", "doc_id", "relevance"])


def one_query_a_product_shop(queries=160, seed=0):
    """Each query has three relevant products of its own, among look-alikes that belong to other queries or to none."""
    rng = np.random.default_rng(seed)
    asked = [(look, room, thing) for look in LOOKS[:7] for room in ROOMS for thing in THINGS[:4]]
    asked = [asked[n] for n in rng.permutation(len(asked))[:queries]]
    owners = [*np.arange(queries).repeat(3), *[-1] * (queries // 2)]
    titles = [
        _title(rng, *(w for w in asked[rng.integers(queries) if n < 0 else n] if rng.random() < 0.8)) for n in owners
    ]
    documents = pd.DataFrame({"doc_id": [f"d{n}" for n in rng.permutation(len(owners))], "title": titles})
    judgments = documents[["doc_id"]].assign(query_id=[f"q{n}" for n in owners], relevance=1).head(3 * queries)
    texts = [" ".join(words) for words in asked]
    return documents, pd.DataFrame({"query_id": [f"q{n}" for n in range(queries)], "query": texts}), judgments
