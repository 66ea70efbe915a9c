"""The candidate source of a model that was trained on text: retrieved documents, or those that the caller names."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.catalogue import Catalogue, Search
from ltr_assets.catalogue.current import CurrentCatalogue
from ltr_assets.catalogue.document_reader import DocumentReader
from ltr_assets.catalogue.document_vectors import DocumentVectors
from ltr_assets.catalogue.filters import Condition
from ltr_assets.catalogue.snapshots import snapshot_of
from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.errors import InputError
from ltr_assets.event import RankingEvent
from ltr_assets.history.clicks import ClickHistory
from ltr_assets.history.judged_queries import History
from ltr_assets.history.visible import VisibleHistory
from ltr_assets.history.visible_clicks import VisibleClicks
from ltr_assets.index.encoder.embedding import load_encoder
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.ranker.given import given_candidates
from ltr_assets.ranker.named_columns import conditions_of, passing
from ltr_assets.request import Request
from ltr_assets.retrieval.retriever import Retriever
from ltr_assets.sources.cells import CellReader


class TextSource:
    """`encoder` is None for a model that was trained on supplied vectors. `stored` is the bundle's own catalogue."""

    def __init__(self, bundle: Bundle, cells: Callable[[str], CellReader], clicks: ClickHistory | None) -> None:
        folder, self._clicks = bundle.contents, clicks
        self.stored = Catalogue(folder / "catalogue" / "words", folder / "catalogue" / "vectors")
        layout = self.stored.layout
        self.history = History(folder / "history", layout.analyzer) if (folder / "history").is_dir() else None
        self.encoder = load_encoder(folder / "encoder") if bundle.has_encoder else None
        self._retriever, self._cells = Retriever(**bundle.about["retriever"]), cells
        self._reader, self._vectors = DocumentReader(layout, cells), DocumentVectors(self.stored, self.encoder)
        # A further model would spend most of its time on documents that the caller did not ask about.
        self._compares_with_retrieved = bundle.about.get("trained_on_retrieved", False) and not bundle.has_further_model
        self._snapshot = snapshot_of(bundle.about["files"])
        self._current: CurrentCatalogue | None = None
        self._encoded_ahead: dict[str, np.ndarray] = {}
        self.columns = [*self._reader.kinds, *([] if self.encoder else ["vector"])]

    def follow(self, store: CatalogueStore, renamed: Callable[[Mapping[str, Any]], dict[str, Any]]) -> None:
        """Lay the store's changes over the bundle's catalogue from now on."""
        self._current = CurrentCatalogue(self.stored, self._snapshot, store, self._reader, self._vectors, renamed)

    @property
    def catalogue(self) -> Catalogue:
        return self._current.get() if self._current else self.stored

    def writable(self) -> CurrentCatalogue:
        if not self._current:
            raise InputError("This ranker has no store for changed documents. Load it with `Ranker.load`.")
        return self._current

    def refresh(self) -> None:
        if self._current:
            self._current.refresh()

    def look_ahead(self, requests: Sequence[Request]) -> None:
        """Encode these requests' queries together, and scan for them together."""
        if self.encoder:
            queries = [request.query for request in requests if request.vector is None]
            self._encoded_ahead = dict(zip(queries, self._encoded(queries), strict=True))
        vectors = list(map(self._query_vector, requests))
        for index in (self.stored.vectors, *([self.history.vectors] if self.history else [])):
            index.scan_ahead(vectors)

    def event(self, request: Request) -> RankingEvent:
        catalogue = self.catalogue
        conditions = self._conditions(request, catalogue)
        request = replace(request, vector=self._query_vector(request))
        history = VisibleHistory(self.history, request) if self.history else None
        clicks = VisibleClicks(self._clicks, request.query) if self._clicks else None
        if request.candidates is None:
            candidates = self._retriever.candidates(request, catalogue, history or clicks, conditions)
        else:
            candidates = self._given(request, catalogue, history or clicks, conditions)
        return RankingEvent(request, candidates, history, clicks)

    def further(self, first: RankingEvent, taken: Collection[str]) -> RankingEvent | None:
        """The first round's candidates, with the next ones that retrieval finds when it skips those `taken`."""
        catalogue = self.catalogue
        conditions = self._conditions(first.request, catalogue)
        history = first.history or first.clicks
        found = self._retriever.further(first.request, catalogue, history, conditions, first.candidates, taken)
        return None if found is None else replace(first, candidates=found)

    def documents(self, doc_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        return self.catalogue.documents(doc_ids)

    def ids_with_text(self, texts: Sequence[str]) -> list[str | None]:
        return self.catalogue.ids_with_text(texts)

    def sample_request(self, query: str) -> Request:
        return Request(query, vector=None if self.encoder else np.ones(self.stored.dimension))

    def _conditions(self, request: Request, catalogue: Catalogue) -> list[Condition]:
        return conditions_of(request, catalogue.kind_of, catalogue.table.kinds, self._cells)

    def _query_vector(self, request: Request) -> np.ndarray:
        if request.candidates == {}:
            return np.zeros(self.stored.dimension, np.float32)
        if self.encoder and request.vector is None:
            known = self._encoded_ahead.get(request.query)
            return self._encoded([request.query])[0] if known is None else known
        return self._cells("").vector(request.vector, self.stored.dimension, "The query")

    def _encoded(self, queries: list[str]) -> np.ndarray:
        assert self.encoder
        return self.encoder.encode(list(map(self.stored.layout.analyzer.corrected, queries)), "query")

    def _reference(
        self, request: Request, catalogue: Catalogue, history: VisibleHistory | VisibleClicks | None
    ) -> np.ndarray:
        """The rows that given candidates are compared with. If there are none, they are compared with each other."""
        if not (self._compares_with_retrieved and request.candidates):
            return np.empty(0, np.intp)
        return catalogue.rows_of(self._retriever.candidates(request, catalogue, history).ids)

    def _given(
        self,
        request: Request,
        catalogue: Catalogue,
        history: VisibleHistory | VisibleClicks | None,
        conditions: list[Condition],
    ) -> Candidates:
        given, search = request.candidates, Search(catalogue, request)
        reference = self._reference(request, catalogue, history)
        candidates = given_candidates(search, given, catalogue, self._reader, self._vectors, reference)
        known = set(candidates.ids) if len(candidates) < len(given) else given
        if conditions:
            kept = {doc_id: given[doc_id] for doc_id in candidates.ids[passing(candidates.records(), conditions)]}
            candidates = given_candidates(search, kept, catalogue, self._reader, self._vectors, reference)
        return replace(candidates, unknown=[doc_id for doc_id in given if doc_id not in known])
