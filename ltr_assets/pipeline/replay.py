"""Checking, on a few test queries, that the bundle builds from raw text the features that were scored."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import LtrError
from ltr_assets.evaluation.champion import query_arguments
from ltr_assets.pipeline.data import has_text
from ltr_assets.pipeline.indexes import embeddings, query_vectors
from ltr_assets.pipeline.processes import in_new_process
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.ranker import BundleRanker, Result
from ltr_assets.schema import among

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
    expected = [test[test["query_id"] == query_id].set_index("doc_id")["model"] for query_id in queries["query_id"]]
    arguments = query_arguments(build.corpus, queries)
    if not str(build.facts(embeddings)["engine"]).startswith(("ONNX", "supplied")):
        # In sentence-transformers the last digits of a vector depend on its batch.
        arguments["vectors"] = query_vectors(build)[queries.index]
    arguments |= {"queries": queries["query"], "candidates": [scores.index for scores in expected]}
    if build.settings.features.custom:
        # A user's function may depend on its process, as `hash` of a text does, and a server is another process.
        rankings = in_new_process(partial(_rank, ranker.bundle.folder, arguments))
    else:
        rankings = ranker.rank_many(**arguments)
    for text, scores, results in zip(queries["query"], expected, rankings, strict=True):
        served = pd.Series({result.doc_id: result.score for result in results})[scores.index]
        # A value on a tree's threshold may fall either way on another processor; a real difference moves most scores.
        if np.isclose(served, scores, atol=1e-6).mean() < 0.8:
            raise LtrError(
                f"The bundle scores {text!r} differently from the evaluation, so the gain would not hold in serving. "
                "A function in features.custom must give the same values each time and in every process, "
                "which `hash` does not. Otherwise try `ltr run --force`."
            )


def _rank(bundle: Path, arguments: dict[str, Any]) -> list[list[Result]]:
    return BundleRanker(bundle).rank_many(**arguments)
