"""Feature rows for a request to a model that was trained on text."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import BundleError, InputError
from ltr_assets.features.featurizer import Featurizer
from ltr_assets.index.collection import MAIN, column_values, days
from ltr_assets.index.encoder import load_encoder
from ltr_assets.ranker.request import FeatureRows, Request
from ltr_assets.ranker.values import as_date, as_number, as_text, as_vector, is_missing
from ltr_assets.retrieval.candidates import Candidates, NewDocuments
from ltr_assets.retrieval.query import Query
from ltr_assets.retrieval.retriever import Retriever, RetrieverFolders, Search

_READERS = {"number": as_number, "date": as_date, "category": as_text}


class TextRows:
    def __init__(self, folder: Path, names: list[str]) -> None:
        self._names = names
        self._retriever = Retriever(RetrieverFolders(folder / "index", folder / "vectors", folder / "memory"))
        self._featurizer = Featurizer(folder / "features")
        self._encoder = load_encoder(folder / "encoder") if (folder / "encoder").is_dir() else None
        self._dimension = self._retriever.vectors.vectors.shape[1]
        self.collection = self._retriever.collection
        self._readers: dict[str, Callable[[Any, str], Any]] = {"title": as_text, "text": as_text}
        self._readers |= {column: as_text for field in self.collection.fields.values() for column in field.columns}
        self._readers |= {column.source: _READERS[column.kind] for column in self.collection.columns}
        self.columns = [*self._readers, *([] if self._encoder else ["vector"])]

    def rows(self, request: Request) -> FeatureRows:
        if request.candidates == {}:
            return self._no_rows()
        search = Search(self._retriever, self._query(request))
        if request.candidates is None:
            rows, own = search.retrieve()
            if not len(rows):
                return self._no_rows()
            ids, candidates = self.collection.ids[rows], Candidates(search, rows)
        else:
            ids, own = np.array(list(request.candidates), object), np.ones(len(request.candidates), bool)
            candidates = self._given(search, request.candidates)
        names, matrix = self._featurizer.matrix(candidates)
        if names != self._names:
            differing = sorted(set(names) ^ set(self._names))
            raise BundleError(
                f"This release builds other features than the model was trained on: {differing}. Retrain."
            )
        return FeatureRows(ids, matrix, own)

    def documents(self, doc_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        row_of = self.collection.row_of
        rows = np.array([row_of[doc_id] for doc_id in doc_ids if doc_id in row_of], np.intp)
        return {document["doc_id"]: document for document in self.collection.table.take(rows).to_pylist()}

    def warm_up(self, query: str) -> FeatureRows:
        self.documents(self.collection.ids[:1].tolist())
        return self.rows(Request(query, None, vector=None if self._encoder else np.ones(self._dimension)))

    def _no_rows(self) -> FeatureRows:
        return FeatureRows(np.empty(0, object), np.empty((0, len(self._names)), np.float32), np.empty(0, bool))

    def _query(self, request: Request) -> Query:
        if self._encoder and request.vector is None:
            vector = self._encoder.encode([request.query], "query")[0]
        else:
            vector = as_vector(request.vector, self._dimension, "The query")
        moment = as_date(request.date, "The query's date")
        day = days(pd.Series([moment], dtype="datetime64[us]"))[0] if moment else time.time() / 86_400
        return Query(request.query, vector, day)

    def _given(self, search: Search, given: Mapping[str, Mapping[str, Any]]) -> Candidates:
        rows = np.array([self.collection.row_of.get(doc_id, -1) for doc_id in given])
        has_content = np.array([bool(content and content.keys() & self.columns) for content in given.values()])
        ids = np.array(list(given), object)
        if len(unknown := ids[(rows < 0) & ~has_content]):
            raise InputError(
                f"{len(unknown)} of the candidates are not in the model's corpus, such as {unknown[0]!r:.200}. "
                f"Pass a new document as a mapping with `doc_id` and its columns: {', '.join(self.columns):.300}."
            )
        places = np.flatnonzero(has_content)
        if not len(places):
            return Candidates(search, rows)
        stored = self.documents(ids[places].tolist())
        records = [self._record(doc_id, stored.get(doc_id, {}) | dict(given[doc_id])) for doc_id in ids[places]]
        values = column_values(self.collection.columns, pd.DataFrame(records, columns=list(self._readers)))
        return Candidates(search, rows, NewDocuments(places, records, values, self._vectors(records, stored)))

    def _vectors(self, records: list[Mapping[str, Any]], stored: Mapping[str, Mapping[str, Any]]) -> np.ndarray:
        """A known document whose text is unchanged keeps its vector."""
        vectors, main = np.empty((len(records), self._dimension), np.float32), self.collection.fields[MAIN]
        to_encode = {}
        for place, record in enumerate(records):
            doc_id, text = record["doc_id"], main.text(record)
            unchanged = doc_id in stored and text == main.text(stored[doc_id])
            if unchanged and (self._encoder or is_missing(record.get("vector"))):
                vectors[place] = self._retriever.vectors.vectors[self.collection.row_of[doc_id]]
            elif self._encoder:
                to_encode[place] = text
            else:
                why = "has changed text" if doc_id in stored else "is not in the model's corpus"
                what = f"The document {doc_id!r:.80} {why}, so it"
                vectors[place] = as_vector(record.get("vector"), self._dimension, what)
        if self._encoder and to_encode:
            vectors[list(to_encode)] = self._encoder.encode(list(to_encode.values()), "document")
        return vectors

    def _record(self, doc_id: str, content: Mapping[str, Any]) -> Mapping[str, Any]:
        record = {name: read(content.get(name), f"`{name}` of {doc_id!r:.80}") for name, read in self._readers.items()}
        main = self.collection.fields[MAIN]
        if not main.text(record):
            # A model trained on titles alone still reads a document that has only `text`, and the reverse.
            record[main.columns[0]] = record["title"] or record["text"]
        present = {name: None if value != value else value for name, value in record.items()}
        return {**content, **present, "doc_id": doc_id}
