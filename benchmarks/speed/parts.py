"""Single parts of the work: encoding, NDCG, and vector search."""

import time
from statistics import median

import click
import numpy as np
import pandas as pd
import pytrec_eval

from benchmarks.encoding import compare, table
from benchmarks.speed.generated import clustered_vectors
from benchmarks.speed.harness import against, heading, row
from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.config.ranking import RetrievalSettings
from ltr_assets.index.encoder.embedding import load_encoder, prepare_encoder
from ltr_assets.index.vectors.search import VectorIndex
from ltr_assets.metrics import ndcg as mean_ndcg


def encoding(bench):
    click.echo(f"\n## Encoding\n\n{table(compare(bench.data, EncoderSettings().model, bench.repeats, count=1000))}")


def judged_run(rows):
    """A run of 100 results a query, and judgments for a fifth of them."""
    rng = np.random.default_rng(0)
    query = np.arange(rows) // 100
    documents = (query * 37 + np.arange(rows) % 100 * 2003) % 250_000
    run = pd.DataFrame({"query_id": query.astype(str), "doc_id": documents.astype(str), "score": rng.random(rows)})
    judgments = run[::5].drop(columns="score")
    return run, judgments.assign(relevance=rng.integers(4, size=len(judgments)))


def ndcg(bench):
    run, judgments = judged_run(1_000_000)

    def nested(frame):
        result = {}
        for query_id, doc_id, value in zip(*(frame[name].tolist() for name in frame), strict=True):
            result.setdefault(query_id, {})[doc_id] = value
        return result

    def peer():
        values = pytrec_eval.RelevanceEvaluator(nested(judgments), {"ndcg_cut_10"}).evaluate(nested(run))
        return np.mean([value["ndcg_cut_10"] for value in values.values()])

    def own():
        return mean_ndcg(run, judgments, gain="linear")

    # In turns, so that a slow spell of the machine falls on both.
    turns = [(*_timed(own, 1), *_timed(peer, 1)) for _ in range(3 * bench.repeats)]
    ours, value, theirs, expected = np.median(turns, axis=0)
    assert np.isclose(value, expected)
    heading("NDCG@10 from a data frame", "Rows", "ltr-assets", "pytrec_eval", "Ratio", "Must reach")
    row(f"{len(run):,}", f"{1000 * ours:.0f} ms", f"{1000 * theirs:.0f} ms", *against(theirs / ours, 3))


def vectors(bench):
    columns = ("Vectors", "Exact", "Approximate", "Its build", "Its recall@50")
    heading("The nearest 50 vectors", *columns)
    prepare_encoder(EncoderSettings(), folder := bench.folder())
    encoder, travel = load_encoder(folder), bench.data / "travel"
    titles = encoder.encode(pd.read_csv(travel / "documents.csv")["title"].tolist(), "document")
    _search(bench, "real", titles, encoder.encode(pd.read_csv(travel / "queries.csv")["query"][:300].tolist(), "query"))
    for size in (30_000, 100_000):
        made = clustered_vectors(np.random.default_rng(0), np.arange(size + 300) % (size // 40), size // 40)
        _search(bench, "generated", made[:size], made[size:])


def _search(bench, kind, stored, queries):
    def index(above):
        return VectorIndex.build(stored, bench.folder(), RetrievalSettings(approximate_above=above))

    def each(search):
        seconds, found = _timed(lambda: [search(query) for query in queries], bench.repeats)
        return f"{1000 * seconds / len(queries):.2f} ms", found

    exact, (building, approximate) = index(10**9), _timed(lambda: index(1000), 1)
    exact_time, expected = each(lambda query: exact.search(query, 50))
    approximate_time, found = each(lambda query: approximate.search(query, 50))
    recall = np.mean([*map(np.isin, expected, found)])
    row(f"{len(stored):,} {kind}", exact_time, approximate_time, f"{building:.1f} s", f"{recall:.3f}")


def _timed(function, repeats):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return median(seconds), result
