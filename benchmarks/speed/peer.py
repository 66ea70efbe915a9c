"""The classic recipe as a careful user would assemble it, with nothing from ltr_assets.

    python -m benchmarks.speed.peer DATASET OUTPUT [--cache FILE]

It encodes with the Hub's ready int8 graph in ONNX Runtime, and imports no torch.
It retrieves by BM25 and cosine, tunes their blend, trains LambdaMART, saves it all, and prints test NDCG@10.
"""

import json
import os
import pickle
import re
from pathlib import Path

import click
import lightgbm as lgb
import numpy as np
import onnxruntime
import pandas as pd
import Stemmer
from bm25s import BM25
from bm25s.stopwords import STOPWORDS_EN
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 16
MOST_TOKENS = 256
DEPTH = 50
PARAMETERS = {"objective": "lambdarank", "num_leaves": 31, "learning_rate": 0.05, "min_data_in_leaf": 50}

_STOP_WORDS = frozenset(STOPWORDS_EN)
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))
_stemmer = Stemmer.Stemmer("english")


class Encoder:
    """Texts sorted by length, in padded batches. With 0 threads ONNX Runtime takes every core."""

    def __init__(self, threads=0):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options)
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self._tokenizer.enable_padding()

    def encode(self, texts):
        order = np.argsort([len(text) for text in texts])
        batches = ([texts[n] for n in order[start : start + BATCH]] for start in range(0, len(texts), BATCH))
        return np.concatenate([*map(self._encode_batch, batches)])[np.argsort(order)]

    def _encode_batch(self, texts):
        tokens = self._tokenizer.encode_batch(texts)
        ids, mask = np.array([one.ids for one in tokens]), np.array([one.attention_mask for one in tokens])
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = np.einsum("btd,bt->bd", self._session.run(None, feed)[0], mask.astype(np.float32))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def terms(text):
    return _stemmer.stemWords([word for word in re.findall(r"\w\w+", text.lower()) if word not in _STOP_WORDS])


def scaled(values):
    low, high = np.nanmin(values), np.nanmax(values)
    return (values - low) / (high - low or 1)


def candidates(index, query, cosine):
    """The rows that BM25 or cosine puts on top, and their four features."""
    words = terms(query)
    bm25 = index["bm25"].get_scores(words) if words else np.zeros(len(cosine))
    # Negated, because a partition for the largest is slow where most scores are 0.
    rows = np.union1d(np.argpartition(-bm25, DEPTH)[:DEPTH], np.argpartition(-cosine, DEPTH)[:DEPTH])
    return rows, np.column_stack([bm25[rows], cosine[rows], index["recency"][rows], index["authority"][rows]])


def encode(encoder, texts, cache):
    known = pickle.loads(cache.read_bytes()) if cache and cache.exists() else {}
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        known |= zip(missing, encoder.encode(missing), strict=True)
        if cache:
            cache.write_bytes(pickle.dumps(known))
    return np.array([known[text] for text in texts])


def build_index(documents, texts, vectors):
    bm25 = BM25()
    bm25.index([terms(text) for text in texts], show_progress=False)
    return {
        "bm25": bm25,
        "vectors": vectors,
        "ids": documents["doc_id"].to_numpy(object),
        "recency": scaled(pd.to_datetime(documents["date"]).to_numpy("datetime64[s]").astype(float)),
        "authority": scaled(documents["authority"].to_numpy(float)),
    }


def mean_ndcg(examples, score):
    def dcg(grades):
        return (2 ** grades[:10] - 1) @ _DISCOUNTS[: len(grades)]

    return np.mean([dcg(labels[np.argsort(-score(table))]) / (dcg(ideal) or 1) for table, labels, ideal in examples])


def hybrid(weight):
    return lambda table: weight * scaled(table[:, 0]) + (1 - weight) * scaled(table[:, 1])


def lightgbm_set(examples, reference=None):
    tables, labels, _ = zip(*examples, strict=True)
    return lgb.Dataset(np.vstack(tables), np.concatenate(labels), group=[*map(len, labels)], reference=reference)


@click.command(help=__doc__)
@click.argument("dataset", type=Path)
@click.argument("output", type=Path)
@click.option("--cache", type=Path, help="Keep vectors in this file, by text.")
def train(dataset, output, cache):
    documents, queries, judgments = (
        pd.read_csv(dataset / f"{name}.csv", dtype={"doc_id": str, "query_id": str})
        for name in ("documents", "queries", "judgments")
    )
    texts = (documents["title"].fillna("") + " " + documents.get("text", "")).fillna(documents["title"]).tolist()
    vectors = encode(Encoder(), texts + queries["query"].tolist(), cache)
    index = build_index(documents, texts, vectors[: len(texts)])

    grades = {query_id: {} for query_id in queries["query_id"]}
    for query_id, doc_id, grade in judgments[["query_id", "doc_id", "relevance"]].itertuples(index=False):
        grades[query_id][doc_id] = grade
    examples = {"train": [], "validation": [], "test": []}
    for query, cosine in zip(queries.itertuples(), vectors[len(texts) :] @ index["vectors"].T, strict=True):
        (rows, table), judged = candidates(index, query.query, cosine), grades[query.query_id]
        labels = np.array([judged.get(doc_id, 0) for doc_id in index["ids"][rows]])
        examples[query.split].append((table, labels, np.sort([*judged.values()])[::-1]))

    weight = max(np.linspace(0, 1, 11), key=lambda weight: mean_ndcg(examples["validation"], hybrid(weight)))
    training = lightgbm_set(examples["train"])
    booster = lgb.train(
        PARAMETERS | {"metric": "ndcg", "eval_at": [10], "verbosity": -1},
        training,
        500,
        [lightgbm_set(examples["validation"], training)],
        callbacks=[lgb.early_stopping(50, verbose=False)],
    )
    output.mkdir(parents=True, exist_ok=True)
    booster.save_model(output / "model.txt")
    (output / "index.pickle").write_bytes(pickle.dumps(index))
    scorers = {"baseline_ndcg": hybrid(weight), "model_ndcg": booster.predict}
    click.echo(json.dumps({name: mean_ndcg(examples["test"], score) for name, score in scorers.items()}))


class PeerRanker:
    """Only the encoder gets threads: pools that spin beside it slow a single query down."""

    def __init__(self, folder, threads):
        self._encoder = Encoder(threads)
        self._index = pickle.loads((folder / "index.pickle").read_bytes())
        self._booster = lgb.Booster(model_file=folder / "model.txt")

    def rank_query(self, query):
        vector = self._encoder.encode([query])[0]
        rows, table = candidates(self._index, query, self._index["vectors"] @ vector)
        scores = self._booster.predict(table, num_threads=1)
        return [{"doc_id": self._index["ids"][rows[n]], "score": float(scores[n])} for n in np.argsort(-scores)[:10]]


def app():
    """For `uvicorn --factory`. Each worker ranks one query at a time, with no hop to another thread."""
    from fastapi import Body, FastAPI

    server, ranker = FastAPI(), PeerRanker(Path(os.environ["PEER_FOLDER"]), int(os.environ["PEER_THREADS"]))

    @server.post("/rank")
    async def rank(query: str = Body(embed=True)):
        return {"results": ranker.rank_query(query)}

    return server


if __name__ == "__main__":
    train()
