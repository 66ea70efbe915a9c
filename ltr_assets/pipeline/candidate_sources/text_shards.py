"""Retrieval and feature building for a few queries at a time, in this process or in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ltr_assets.catalogue.catalogue import Catalogue, Search
from ltr_assets.catalogue.document_reader import DocumentReader
from ltr_assets.catalogue.document_vectors import DocumentVectors
from ltr_assets.event import RankingEvent
from ltr_assets.features.classic import classic
from ltr_assets.features.clicks import past_clicks
from ltr_assets.features.featurizer import Featurizer
from ltr_assets.features.ids import ids
from ltr_assets.history.judged_queries import History
from ltr_assets.history.visible import VisibleHistory
from ltr_assets.pipeline.click_history import visible_clicks
from ltr_assets.ranker.given import given_candidates
from ltr_assets.request import GivenCandidate, Request
from ltr_assets.retrieval.hybrid import OWN
from ltr_assets.retrieval.retriever import Retriever
from ltr_assets.sources.cells import CellReader
from ltr_assets.store.home import vector_cache_folder


@lru_cache(maxsize=1)
def loaded_featurizer(plan: Path) -> Featurizer:
    return Featurizer(plan, vector_cache_folder())


class Task(NamedTuple):
    """One query's work. `rows` of the catalogue and `neighbours` in the history are None until they are found.

    A search of a log counts the clicks before `until`, and may have the `values` that each of its rows had then.
    """

    query_id: str
    request: Request
    split: str
    rows: np.ndarray | None = None
    neighbours: np.ndarray | None = None
    until: np.datetime64 | None = None
    values: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class TextParts:
    """Where the catalogue and the history lie. A worker loads them once."""

    words: Path
    vectors: Path
    history: Path | None
    retriever: Retriever
    clicks: Path | None = None

    def event(self, task: Task) -> RankingEvent:
        request, (catalogue, history) = task.request, loaded_parts(self)
        visible = VisibleHistory(history, request, task.split, task.neighbours) if history else None
        clicks = visible_clicks(self.clicks, request.query, task.until)
        if task.rows is None:
            candidates = self.retriever.candidates(request, catalogue, visible or clicks)
        elif task.values:
            given = {i: GivenCandidate(v, None) for i, v in zip(catalogue.ids[task.rows], task.values, strict=True)}
            reader, vectors = DocumentReader(catalogue.layout, lambda _: CellReader()), DocumentVectors(catalogue, None)
            candidates = given_candidates(
                Search(catalogue, request), given, catalogue, reader, vectors, np.empty(0, np.intp)
            )
        else:
            candidates = Search(catalogue, request).candidates(task.rows)
        return RankingEvent(request, candidates, visible, clicks)


@lru_cache(maxsize=1)
def loaded_parts(parts: TextParts) -> tuple[Catalogue, History | None]:
    catalogue = Catalogue(parts.words, parts.vectors)
    return catalogue, History(parts.history, catalogue.layout.analyzer) if parts.history else None


def retrieve_shard(parts: TextParts, shard: Sequence[Task]) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The candidates with the classic signals, and each query's neighbours where retrieval found them on the way."""
    (catalogue, history), found, neighbours = loaded_parts(parts), [], {}
    for index in (catalogue.vectors, *([history.vectors] if history else [])):
        index.scan_ahead([task.request.vector for task in shard if task.rows is None])
    for task in shard:
        event = parts.event(task)
        if task.rows is None and event.history:
            neighbours[task.query_id] = event.history.neighbours.rows
        signals = classic(event, {}) | ids(event, {}) | past_clicks(event)
        scores = {name: values.astype(np.float32) for name, values in signals.items()}
        rows = catalogue.rows_of(event.candidates.ids).astype(np.int32)
        found.append({"row": rows, OWN: event.candidates.own, **scores})
    query_ids = pd.array([task.query_id for task in shard], dtype="str").repeat([len(one["row"]) for one in found])
    columns = {name: np.concatenate([one[name] for one in found]) for name in found[0]}
    return pd.DataFrame({"query_id": query_ids, **columns}), neighbours


def feature_shard(parts: TextParts, plan: Path, names: list[str], shard: Sequence[Task]) -> np.ndarray:
    return np.concatenate([loaded_featurizer(plan).matrix(parts.event(task), names) for task in shard])
