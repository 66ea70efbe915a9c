"""The history of a log: what was clicked for each query, for each document and in each context, as of chosen times.

Training builds it for the times that its searches need, and a bundle for one time. Both read it through the same code.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ltr_assets.files import read_json, write_json
from ltr_assets.history.similar_queries import SimilarQueries, index_queries
from ltr_assets.history.tally import MEASURES, Tally, build_tally
from ltr_assets.index.arrays import best, load_arrays, save_arrays
from ltr_assets.sources.cells import spelled

CONTEXT = "context."
_POPULAR = 10
_DAY = np.timedelta64(1, "D")


def build_click_history(clicks: pd.DataFrame, times: np.ndarray, folder: Path, *, has_query_text: bool) -> None:
    """Count the rows of `Corpus.clicks` that came strictly before each of `times`."""
    times = np.unique(times).astype("datetime64[us]")
    seen = clicks["time"].to_numpy() < times[-1]
    clicks = clicks if seen.all() else clicks[seen]
    steps = times.searchsorted(clicks["time"].to_numpy(), "right").astype(np.int32)
    ages = ((times[steps] - clicks["time"].to_numpy()) / _DAY).astype(np.float32)
    # In falling order, so that a tie between two documents goes to the greater id here too.
    documents = _in_use(clicks["doc_id"])
    documents = documents.cat.reorder_categories(documents.cat.categories.sort_values(ascending=False))
    queries, first_steps = _by_first_click(clicks, steps)
    amounts, numbers = [clicks[name].to_numpy() for name in MEASURES], documents.cat.codes.to_numpy()

    def count(name: str, scopes: np.ndarray) -> None:
        pairs = scopes.astype(np.int64) * len(documents.cat.categories) + numbers
        build_tally(folder / name, pairs, steps, ages, amounts, _days(times))

    count("by_query", queries.cat.codes.to_numpy())
    count("by_document", np.zeros(len(clicks), np.int8))
    levels = {}
    for place, name in enumerate(name for name in clicks if name.startswith(CONTEXT)):
        # A missing value has the code -1, and becomes the scope 0, which is never read.
        count(f"by_context_{place}", clicks[name].cat.codes.to_numpy(np.int64) + 1)
        levels[name.removeprefix(CONTEXT)] = [spelled(level) for level in clicks[name].cat.categories.tolist()]
    index_queries(folder / "similar", queries.cat.categories[: len(first_steps)].tolist() if has_query_text else [])
    save_arrays(folder, times=times, first_steps=first_steps)
    for name, column in (("queries", queries), ("documents", documents)):
        pd.DataFrame({"name": column.cat.categories.astype("str")}).to_parquet(folder / f"{name}.parquet", index=False)
    write_json(folder / "context.json", levels)


def history_end(folder: Path) -> np.datetime64:
    """The history in `folder` counts nothing from this time on."""
    return np.load(folder / "times.npy")[-1]


class ClickHistory:
    """It holds counts up to its last time, so features read it only through `VisibleClicks`."""

    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        self.times, self.first_steps = arrays["times"], arrays["first_steps"]
        self.doc_ids, queries = (
            pq.read_table(folder / f"{name}.parquet")[0].to_pylist() for name in ("documents", "queries")
        )
        self.document_numbers, self.query_numbers = _numbered(self.doc_ids), _numbered(queries)
        self.similar = SimilarQueries(folder / "similar")

        def tally(name: str) -> Tally:
            return Tally(folder / name, max(len(self.doc_ids), 1), _days(self.times))

        self.by_query, self.by_document = tally("by_query"), tally("by_document")
        self.by_context = {
            name: (tally(f"by_context_{place}"), _numbered(levels, start=1))
            for place, (name, levels) in enumerate(read_json(folder / "context.json").items())
        }
        self.popular = lru_cache(maxsize=None)(self._popular)

    def _popular(self, step: int) -> np.ndarray:
        """The documents with the most clicks of late."""
        _, documents, sums = self.by_document.of_scopes(np.zeros(1, np.int64), step)
        top = best(sums[:, 0, 1], _POPULAR)
        return documents[top[sums[top, 0, 1] > 0]]


def _by_first_click(clicks: pd.DataFrame, steps: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """The queries, numbered in order of their first click, and for those that have one, that click's step."""
    queries, clicked = _in_use(clicks["query"]), clicks["clicks"].to_numpy() > 0
    firsts = pd.DataFrame({"time": clicks["time"].to_numpy()[clicked], "step": steps[clicked]})
    firsts = firsts.groupby(queries.cat.codes.to_numpy()[clicked]).min().sort_values("time", kind="stable")
    others = np.setdiff1d(np.arange(len(queries.cat.categories)), firsts.index)
    order = queries.cat.categories[np.append(firsts.index, others).astype(np.intp)]
    return queries.cat.reorder_categories(order), firsts["step"].to_numpy()


def _in_use(column: pd.Series) -> pd.Series:
    """Without its unused categories. Pandas's own method for that sorts all the rows."""
    names = column.cat.categories
    return column.cat.set_categories(names[np.bincount(column.cat.codes, minlength=len(names)) > 0])


def _days(times: np.ndarray) -> np.ndarray:
    return (times - np.datetime64(0, "us")) / _DAY


def _numbered(names: list[str], start: int = 0) -> dict[str, int]:
    return {name: number for number, name in enumerate(names, start)}
