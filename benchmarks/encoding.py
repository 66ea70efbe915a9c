"""Encoding speed and agreement, against sentence-transformers.

    python benchmarks/encoding.py [--data FOLDER] [--model NAME] [--repeats N] [--texts N] [--json]

Each engine runs in a process of its own, so that one's thread pool cannot slow another. Times are medians.
"""

import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
import pandas as pd

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder.embedding import load_encoder, prepare_encoder

PEER = "sentence-transformers"


def read_texts(data, count):
    def sample(texts, size):
        return texts.sample(min(max(size, 1), len(texts)), random_state=0).tolist()

    papers = pd.read_csv(data / "vispub" / "documents.csv").dropna(subset="text")
    return {
        "short": sample(pd.read_csv(data / "travel" / "documents.csv").title, count),
        "long": sample(papers.title + " " + papers.text, count // 10),
        "queries": sample(pd.read_csv(data / "travel" / "queries.csv")["query"], count // 10),
    }


def load(engine, model, folder):
    """The engine's name, and its function from texts and their kind to vectors."""
    if engine == PEER:
        from sentence_transformers import SentenceTransformer

        peer = SentenceTransformer(model, device="cpu")
        return PEER, lambda texts, kind: getattr(peer, f"encode_{kind}")(texts, normalize_embeddings=True)
    prepare_encoder(EncoderSettings(model=model, engine="onnx", precision=engine), folder)
    encoder = load_encoder(folder)
    return encoder.engine, encoder.encode


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def measure(engine, model, texts, repeats):
    with tempfile.TemporaryDirectory() as folder:
        name, encode = load(engine, model, Path(folder))
        encode(texts["short"][:32], "document")
        row, vectors = {"engine": name}, []
        for length in ("short", "long"):
            seconds, results = zip(*(timed(encode, texts[length], "document") for _ in range(repeats)), strict=True)
            row[f"{length}_per_second"] = len(texts[length]) / np.median(seconds)
            vectors.append(results[0])
        row["query_ms"] = 1000 * np.median([timed(encode, [query], "query")[0] for query in texts["queries"]])
    return row, np.vstack(vectors)


def compare(data, model, repeats=3, count=2000):
    """One row of figures for each engine, the peer first."""
    texts = read_texts(data, count)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        results = [pool.submit(measure, engine, model, texts, repeats).result() for engine in (PEER, "fp32", "int8")]
    peer, expected = results[0]
    for row, vectors in results:
        cosines = np.sum(vectors * expected, axis=1, dtype=float)
        row["short_ratio"] = row["short_per_second"] / peer["short_per_second"]
        row["long_ratio"] = row["long_per_second"] / peer["long_per_second"]
        row["query_ratio"] = peer["query_ms"] / row["query_ms"]
        row["least_cosine"], row["mean_cosine"] = cosines.min(), cosines.mean()
    return [row for row, _ in results]


def table(rows):
    line = (
        "| {engine} | {short_per_second:,.0f} ({short_ratio:.1f}x) | {long_per_second:,.0f} ({long_ratio:.1f}x) "
        "| {query_ms:.1f} ms ({query_ratio:.1f}x) | {least_cosine:.4f} | {mean_cosine:.4f} |"
    )
    head = ["| Engine | Titles/s | Abstracts/s | One query | Least cosine | Mean cosine |", "|---" * 6 + "|"]
    return "\n".join(head + [line.format(**row) for row in rows])


@click.command(help=__doc__)
@click.option("--data", envvar="LTR_TEST_DATA", default="../shared/data", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default=EncoderSettings().model)
@click.option("--repeats", default=3, type=click.IntRange(min=1))
@click.option("--texts", default=2000, help="How many titles; a tenth as many abstracts and queries are used.")
@click.option("--json", "as_json", is_flag=True)
def main(data, model, repeats, texts, as_json):
    rows = compare(data, model, repeats, texts)
    click.echo(json.dumps(rows) if as_json else table(rows))


if __name__ == "__main__":
    main()
