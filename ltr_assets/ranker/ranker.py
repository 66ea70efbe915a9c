"""Ranking with a bundle: request, candidates, features, model, results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.errors import InputError
from ltr_assets.event import RankingEvent
from ltr_assets.features.featurizer import Featurizer
from ltr_assets.history.clicks import ClickHistory
from ltr_assets.index.vectors.search import QUERIES_A_SCAN
from ltr_assets.learners import load_model
from ltr_assets.ranker.bundle import CLICKS, Bundle
from ltr_assets.ranker.context import read_context
from ltr_assets.ranker.logged_table_source import LoggedTableSource
from ltr_assets.ranker.pages import Ranking, Scored, page_of
from ltr_assets.ranker.pages import Result as Result
from ltr_assets.ranker.request_reader import Candidate, RequestReader
from ltr_assets.ranker.table_source import TableSource
from ltr_assets.ranker.text_source import TextSource
from ltr_assets.request import Request
from ltr_assets.retrieval.hybrid import OWN, UNRANKED, Baseline
from ltr_assets.retrieval.shortlist import handicaps
from ltr_assets.sources.cells import CellReader

Answer = TypeVar("Answer")


class BundleRanker:
    """Gives the scores that the evaluation saw. Safe across threads.

    With a `store`, its changes to the documents are laid over the bundle's own, and documents can be written.
    `clicks` is a folder with another click history, to read in place of the bundle's own. `cache` is a folder that
    keeps the outputs of the thorough recipe's models.
    """

    def __init__(
        self,
        folder: Path,
        store: CatalogueStore | None = None,
        *,
        clicks: Path | None = None,
        cache: Path | None = None,
    ) -> None:
        self.bundle, self.store, self.other_clicks = Bundle.open(folder), store, clicks
        about, data_settings = self.bundle.about, self.bundle.about["settings"].get("data", {})
        self.feature_names: list[str] = list(about["features"])
        self.model = load_model(folder)
        self.model.predict(np.zeros((1, len(self.feature_names)), np.float32))  # loads it now, not on the first query
        self.baseline = Baseline(**about["baseline"])

        def cells(column: str) -> CellReader:
            """Reads a value as training read that column, with the decimal mark and date order that it found."""
            return CellReader.from_settings(data_settings | about.get("conventions", {}).get(column, {}))

        self._table = TableSource({name: about["columns"][name] for name in self.feature_names}, cells)
        own = self.bundle.contents / CLICKS
        history = ClickHistory(clicks or own) if own.is_dir() else None
        self.source = TextSource(self.bundle, cells, history) if about["kind"] == "text" else self._table
        if "logged" in about:
            columns = {name: about["columns"][name] for name, family in about["features"].items() if family == "table"}
            self.source = LoggedTableSource(columns, cells, history, about["logged"]["flags"])
        self._featurizer = Featurizer(self.bundle.contents / "features", cache)
        self._reader = RequestReader(self.source.columns, data_settings.get("columns", {}), cells(""))
        self._cells = cells
        if store:
            self.source.follow(store, self._reader.renamed)

    def rank_query(
        self,
        query: str,
        candidates: Iterable[Candidate] | None = None,
        k: int | None = None,
        *,
        date: Any = None,
        vector: Any = None,
        context: Mapping[str, Any] | None = None,
        filter: Mapping[str, Any] | None = None,
        offset: int = 0,
        fields: Iterable[str] | None = None,
    ) -> Ranking:
        """Results, best first: all of the given candidates or 10 retrieved ones, unless `k` says how many.

        A candidate is a known id or a document as a mapping. `date` is when the query was asked, by default now.
        `vector` is the query's own, for a model that was trained on supplied vectors.
        `context` describes the search, such as `{"device": "phone"}`, for a model that learned from such columns.
        `filter` keeps the documents that meet it, such as `{"brand": "Acme", "price": {"lt": 500}}`. `offset` skips
        that many results. `fields` names the columns that each result should carry.
        """
        return self.rank(Request(query, candidates, k, date, vector, filter, offset, fields, context))

    def rank_many(
        self,
        queries: Iterable[str],
        candidates: Iterable[Iterable[Candidate] | None] | None = None,
        k: int | None = None,
        *,
        dates: Iterable[Any] | None = None,
        vectors: Iterable[Any] | None = None,
    ) -> list[Ranking]:
        """`rank_query` for each query; `candidates`, `dates` and `vectors` have one entry a query."""
        if isinstance(queries, str):
            raise InputError("rank_many takes a list of queries. For a single one, call rank_query.")
        texts = list(queries)
        extras = [[None] * len(texts) if extra is None else list(extra) for extra in (candidates, dates, vectors)]
        if any(len(extra) != len(texts) for extra in extras):
            raise InputError(
                f"There are {len(texts)} queries. Give as many candidate lists, dates and vectors, or none."
            )
        fields = zip(texts, *extras, strict=True)
        requests = [Request(text, given, k, date, vector) for text, given, date, vector in fields]
        return list(self.each(BundleRanker.rank, requests))

    def each(self, ask: Callable[["BundleRanker", Request], Answer], requests: Sequence[Request]) -> Iterator[Answer]:
        """`ask(self, request)` for each request. Their queries are encoded and scanned for in blocks, to save time."""
        for start in range(0, len(requests), QUERIES_A_SCAN):
            block = requests[start : start + QUERIES_A_SCAN]
            if isinstance(self.source, TextSource) and len(block) > 1:
                with suppress(InputError):  # the bad request raises it again in its turn
                    self.source.look_ahead([self._reader.read(Request(one.query, vector=one.vector)) for one in block])
            yield from (ask(self, request) for request in block)

    def rank(self, request: Request) -> Ranking:
        return self._page(request, lambda event, matrix: Scored(self.scores(event, matrix)))

    def scores(self, event: RankingEvent, matrix: np.ndarray) -> np.ndarray:
        """The model's scores for what `features` gives."""
        scores = self.model.predict(matrix)
        return scores + handicaps(event.candidates, scores)

    def explain(
        self, query: str, candidates: Iterable[Candidate] | None = None, k: int | None = None, **others: Any
    ) -> Ranking:
        """The results of `rank_query`, which takes the same arguments, each with its reasons.

        `features` maps each name to its value (None if missing), and `contributions` to its part of the score,
        largest first. With `bias`, the contributions add up to the score.
        """

        def score(event: RankingEvent, matrix: np.ndarray) -> Scored:
            scores = self.model.predict(matrix)
            added = handicaps(event.candidates, scores)

            def reasons(rows: np.ndarray) -> list[dict[str, Any]]:
                explained = zip(matrix[rows], self.model.contributions(matrix[rows]), added[rows], strict=True)
                return [_reasons(self.feature_names, row, parts[:-1], parts[-1] + add) for row, parts, add in explained]

            return Scored(scores + added, reasons)

        return self._page(Request(query, candidates, k, **others), score)

    def rank_baseline(
        self, query: str, candidates: Iterable[Candidate] | None = None, k: int | None = None, **others: Any
    ) -> Ranking:
        """As `explain`, by the baseline that the model was compared with."""

        def score(event: RankingEvent, matrix: np.ndarray) -> Scored:
            signals = dict(zip(self.feature_names, matrix.T, strict=True)) | {OWN: event.candidates.own}
            group, names = np.array([len(matrix)]), list(self.baseline.weights)
            values = np.array([signals[name] for name in names]).T
            parts, scores = np.array(self.baseline.parts(signals, group)).T, self.baseline.scores(signals, group)
            return Scored(
                np.where(scores > UNRANKED, scores, np.nan),
                lambda rows: [_reasons(names, values[row], parts[row], 0.0) for row in rows],
            )

        return self._page(Request(query, candidates, k, **others), score)

    def features(self, request: Request) -> tuple[RankingEvent, np.ndarray]:
        """The request's candidates, and the model's features with one row for each."""
        event = self._event(request)
        return event, self._matrix(event)

    def score_rows(self, table: pd.DataFrame) -> np.ndarray:
        """One score for each row of a feature table. Columns are found by name."""
        return self.model.predict(self._table.matrix(table))

    def documents(self, doc_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        """The stored columns of those ids that the catalogue holds."""
        return self.source.documents(doc_ids)

    def ids_with_text(self, texts: Sequence[str]) -> list[str | None]:
        """For each text, the one document that has it as its title, its text or the two joined; else None."""
        return self.source.ids_with_text(texts)

    def put_documents(self, documents: Iterable[Mapping[str, Any]]) -> int:
        """Add documents, or replace the given columns of known ones, and return how many there were.

        When this returns all are on disk, and this ranker searches them. If it raises InputError, none is written.
        """
        catalogue, by_id = self.source.writable(), self._reader.documents(documents)
        catalogue.put(by_id)
        return len(by_id)

    def delete_documents(self, doc_ids: Iterable[str | int]) -> int:
        """Delete documents, and return how many of them the catalogue had. The change is on disk by then."""
        return self.source.writable().delete(self._reader.ids(doc_ids))

    def refresh(self) -> None:
        """Take in other processes' changes to the documents now. Otherwise a search does so, five times a second."""
        self.source.refresh()

    def warm_up(self) -> None:
        """Rank once and read what is otherwise read on first use, so that the first real query is quick."""
        self.rank(self.source.sample_request("a query to warm up with"))
        self.documents([])

    def _event(self, request: Request) -> RankingEvent:
        context = read_context(request.context, self.bundle.about.get("context", {}), self._cells)
        return self.source.event(replace(self._reader.read(request), context=context))

    def _matrix(self, event: RankingEvent) -> np.ndarray:
        if not event.candidates.within:
            return self._featurizer.matrix(event, self.feature_names)
        wider, rows = event.candidates.within
        return self._featurizer.matrix(replace(event, candidates=wider), self.feature_names)[rows]

    def _page(self, request: Request, score: Callable[[RankingEvent, np.ndarray], Scored]) -> Ranking:
        def scored(event: RankingEvent) -> Scored:
            return score(event, self._matrix(event))

        return page_of(self._event(request), scored, self.source.further)


def _reasons(names: list[str], values: np.ndarray, parts: np.ndarray, bias: float) -> dict[str, Any]:
    shares = zip(names, parts.tolist(), strict=True)
    return {
        "features": {
            name: float(value) if np.isfinite(value) else None for name, value in zip(names, values, strict=True)
        },
        "contributions": dict(sorted(shares, key=lambda share: -abs(share[1]))),
        "bias": float(bias),
    }
