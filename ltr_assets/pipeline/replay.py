"""Checking, on a few test queries, that the bundle gives a caller the features and scores that were evaluated."""

from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd

from ltr_assets.errors import LtrError
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.processes import in_new_process
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.schema import among

_REPLAYED_QUERIES = 8
_REMEDY = "so the gain would not hold in serving. Try `ltr run --force`."


def replay(build: Build, ranker: BundleRanker, test: pd.DataFrame) -> None:
    """`test` has the evaluation's scores in `model`. Every candidate, feature and score must agree."""
    queries = _some_queries(build, test)
    requests, names = source_of(build).requests(ranker, queries), ranker.feature_names
    families = ranker.bundle.about["features"]
    # A user's function may depend on its process, as `hash` of a text does, and a server is another process.
    if "custom" in families.values():
        answers = in_new_process(partial(_served_by_bundle, ranker.bundle.folder, requests))
    else:
        answers = _served(ranker, requests)
    evaluated = feature_table(build, "test")
    for query_id, text, (ids, matrix) in zip(queries["query_id"], queries["query"], answers, strict=True):
        rows = (evaluated["query_id"] == query_id).to_numpy()
        if list(ids) != evaluated["doc_id"][rows].tolist():
            raise LtrError(f"The bundle finds other candidates for {text!r} than the evaluation did, {_REMEDY}")
        stored = evaluated.loc[rows, names].to_numpy(np.float32)
        for column in np.flatnonzero(~np.isclose(matrix, stored, rtol=1e-4, atol=1e-4, equal_nan=True).all(axis=0)):
            problem = f"The feature {names[column]} has other values for {text!r} in serving than in the evaluation"
            if families[names[column]] != "custom":
                raise LtrError(f"{problem}, {_REMEDY}")
            raise LtrError(
                f"{problem}. Its function must give the same values each time and in every process, "
                "which `hash` does not."
            )
        # Scored from the stored values, since an encoder's last digits can carry one across a tree's threshold.
        if not np.allclose(ranker.model.predict(stored), test["model"][rows], rtol=0, atol=1e-6):
            raise LtrError(f"The bundle scores {text!r} differently from the evaluation, {_REMEDY}")


def latency_ms(build: Build, ranker: BundleRanker, test: pd.DataFrame) -> float | None:
    """The median time to rank a test query, where further models make it a cost to weigh against the gain."""
    if not ranker.bundle.has_further_model:
        return None
    requests = source_of(build).requests(ranker, _some_queries(build, test))
    seconds = [timeit(partial(ranker.rank, request), number=1) for request in requests]
    return round(1000 * float(np.median(seconds)), 1) if seconds else None


def _some_queries(build: Build, test: pd.DataFrame) -> pd.DataFrame:
    queries = corpus_of(build).queries
    # A caller's request without a date is taken to be asked now, which a training query is not.
    dated = queries.dropna(subset=queries.columns.intersection(["date"]))
    return dated[among(dated["query_id"], test["query_id"])].head(_REPLAYED_QUERIES)


def _served(ranker: BundleRanker, requests: list[Request]) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(event.candidates.ids, matrix) for event, matrix in map(ranker.features, requests)]


def _served_by_bundle(bundle: Path, requests: list[Request]) -> list[tuple[np.ndarray, np.ndarray]]:
    return _served(BundleRanker(bundle), requests)
