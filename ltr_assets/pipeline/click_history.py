"""The stage that counts a log's clicks as each of its searches saw them."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.features.context import context_levels
from ltr_assets.history.clicks import CONTEXT, ClickHistory, build_click_history
from ltr_assets.history.visible_clicks import VisibleClicks
from ltr_assets.pipeline.data import corpus_of, raw_corpus
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.ranker.bundle import CLICKS
from ltr_assets.schema import HISTORY_UNTIL, column_kind

_TRAINING, _JUDGED = "training", "judged"
_loaded = lru_cache(maxsize=2)(ClickHistory)


class CountedClicks(Result):
    times_counted: int


def without_log(build: Build) -> str | None:
    return None if (build.folder(raw_corpus) / "clicks.parquet").is_file() else "there is no log of searches in order"


@stage(raw_corpus, skip=without_log)
def click_history(build: Build, folder: Path) -> CountedClicks:
    """A log's clicks, counted as of each training search, and up to the test period for the bundle that is judged."""
    times = np.unique(corpus_of(build).queries[HISTORY_UNTIL])
    count_clicks(build, times[:-1], folder / _TRAINING)
    count_clicks(build, times[-1:], folder / _JUDGED)
    return CountedClicks(times_counted=len(times))


def count_clicks(build: Build, times: np.ndarray, folder: Path) -> None:
    corpus = corpus_of(build)
    assert corpus.clicks is not None
    times = times if len(times) else np.array([corpus.clicks["time"].min()], "datetime64[us]")
    build_click_history(corpus.clicks, times, folder, has_query_text=corpus.notes["clicks"]["has_query_text"])


def counted_folder(build: Build) -> Path | None:
    return None if without_log(build) else build.folder(click_history)


def visible_clicks(folder: Path | None, query: str, until: np.datetime64 | None) -> VisibleClicks | None:
    """The clicks before `until` in the stage's `folder`. A test search reads the very files that the bundle gets."""
    if folder is None:
        return None
    judged = _loaded(folder / _JUDGED)
    if until is None or until >= judged.times[-1]:
        return VisibleClicks(judged, query)
    return VisibleClicks(_loaded(folder / _TRAINING), query, until)


def history_times(queries: pd.DataFrame) -> list[Any]:
    return list(queries[HISTORY_UNTIL].to_numpy()) if HISTORY_UNTIL in queries else [None] * len(queries)


def contexts(build: Build, queries: pd.DataFrame) -> list[dict[str, Any]]:
    """Each query's context, without the values that are missing."""
    names = corpus_of(build).notes.get("context")
    return present_values(queries[names]) if names else [{}] * len(queries)


def present_values(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(name): cell for name, cell in row.items() if pd.notna(cell)} for row in table.to_dict("records")]


def context_plan(build: Build) -> dict[str, Any]:
    """The fields of a `FeaturePlan` that describe the context."""
    corpus = corpus_of(build)
    if not (names := corpus.notes.get("context")):
        return {}
    queries = corpus.queries[corpus.queries["split"] != "test"] if "split" in corpus.queries else corpus.queries
    counted = [name for name in names if corpus.clicks is not None and CONTEXT + name in corpus.clicks]
    return {"context": context_levels(queries, names), "counted_context": counted}


def bundle_parts_of_log(build: Build) -> tuple[dict[str, Path], dict[str, Any]]:
    """The history and the kinds of the context, as folders of a bundle and entries of its manifest."""
    corpus, folder = corpus_of(build), counted_folder(build)
    kinds = {name: column_kind(corpus.queries[name]) for name in corpus.notes.get("context", ())}
    return {CLICKS: folder / _JUDGED} if folder else {}, {"context": kinds} if kinds else {}
