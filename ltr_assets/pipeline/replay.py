"""Checking, on a few test queries, that the bundle builds from raw text the features that were scored."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import LtrError
from ltr_assets.evaluation.champion import query_arguments
from ltr_assets.pipeline.data import has_text
from ltr_assets.pipeline.features import feature_families, feature_table
from ltr_assets.pipeline.indexes import embeddings, query_vectors
from ltr_assets.pipeline.processes import in_new_process
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.ranker import BundleRanker, Result
from ltr_assets.schema import PAIR, among

_REPLAYED_QUERIES = 8


def replay(build: Build, ranker: BundleRanker, test: pd.DataFrame) -> None:
    """`test` has the scores that the evaluation gave."""
    if not has_text(build):
        return
    queries = build.corpus.queries
    queries = queries[among(queries["query_id"], test["query_id"])].dropna(
        subset=queries.columns.intersection(["date"])
    )
    queries = queries.head(_REPLAYED_QUERIES)
    custom = [name for name, family in feature_families(build).items() if family == "custom"]
    scored = feature_table(build, "test", [*PAIR, *custom]).assign(score=test["model"])
    expected = [scored[scored["query_id"] == query_id].set_index("doc_id") for query_id in queries["query_id"]]
    arguments = query_arguments(build.corpus, queries)
    if not str(build.facts(embeddings)["engine"]).startswith(("ONNX", "supplied")):
        # In sentence-transformers the last digits of a vector depend on its batch.
        arguments["vectors"] = query_vectors(build)[queries.index]
    arguments |= {"queries": queries["query"], "candidates": [rows.index for rows in expected]}
    if custom:
        # A user's function may depend on its process, as `hash` of a text does, and a server is another process.
        rankings = in_new_process(partial(_explain_many, ranker.bundle.folder, **arguments))
    else:
        rankings = ranker.rank_many(**arguments)
    for text, rows, results in zip(queries["query"], expected, rankings, strict=True):
        rows = rows.loc[[result.doc_id for result in results]]
        for name in custom:
            served = np.array([result.features[name] for result in results], float)
            if not np.allclose(served, rows[name], rtol=1e-4, atol=1e-6, equal_nan=True):
                raise LtrError(
                    f"The feature {name} has other values for {text!r} in serving than in the evaluation. Its function "
                    "must give the same values each time and in every process, which `hash` does not."
                )
        # A value on a tree's threshold may fall either way on another processor; a real difference moves most scores.
        if np.isclose([result.score for result in results], rows["score"], atol=1e-6).mean() < 0.8:
            raise LtrError(
                f"The bundle scores {text!r} differently from the evaluation, so the gain would not hold in serving. "
                "Try `ltr run --force`."
            )


def _explain_many(bundle: Path, queries: Any, candidates: Any, dates: Any, vectors: Any) -> list[list[Result]]:
    ranker, absent = BundleRanker(bundle), [None] * len(queries)
    extras = (absent if extra is None else extra for extra in (dates, vectors))
    return [
        ranker.explain(text, given, date=date, vector=vector)
        for text, given, date, vector in zip(queries, candidates, *extras, strict=True)
    ]
