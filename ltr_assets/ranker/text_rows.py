"""Feature rows for a request to a model that was trained on text."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import BundleError, InputError
from ltr_assets.features.featurizer import Featurizer
from ltr_assets.index.collection import MAIN, column_values, days
from ltr_assets.index.encoder import load_encoder
from ltr_assets.ranker.request import FeatureRows, Request, as_date, as_number, as_text, as_vector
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

    def _given(self, search: Search, given: Mapping[str, Mapping[str, Any] | None]) -> Candidates:
        rows = np.array([self.collection.row_of.get(doc_id, -1) for doc_id in given])
        unknown = [
            doc_id for (doc_id, content), row in zip(given.items(), rows, strict=True) if row < 0 and not content
        ]
        if unknown:
            raise InputError(
                f"{len(unknown)} of the candidates are not in the model's corpus, such as {unknown[0]!r:.200}. "
                "Pass a new document as a mapping with `doc_id` and its title or text."
            )
        contents = {doc_id: content for doc_id, content in given.items() if content}
        if not contents:
            return Candidates(search, rows)
        records = [self._record(doc_id, content) for doc_id, content in contents.items()]
        places = np.flatnonzero([content is not None for content in given.values()])
        values = column_values(self.collection.columns, pd.DataFrame(records))
        if self._encoder:
            vectors = self._encoder.encode([self.collection.fields[MAIN].text(r) for r in records], "document")
        else:
            vectors = np.array([as_vector(c.get("vector"), self._dimension, f"{i!r:.80}") for i, c in contents.items()])
        return Candidates(search, rows, NewDocuments(places, records, values, vectors))

    def _record(self, doc_id: str, content: Mapping[str, Any]) -> Mapping[str, Any]:
        readers: dict[str, Any] = {"title": as_text, "text": as_text}
        readers |= {column: as_text for field in self.collection.fields.values() for column in field.columns}
        readers |= {column.source: _READERS[column.kind] for column in self.collection.columns}
        if not readers.keys() & content.keys():
            raise InputError(f"The document {doc_id!r:.80} has none of the model's columns: {', '.join(readers)}.")
        record = {name: read(content.get(name), f"`{name}` of {doc_id!r:.80}") for name, read in readers.items()}
        main = self.collection.fields[MAIN]
        if not main.text(record):
            # A model trained on titles alone still reads a document that has only `text`, and the reverse.
            record[main.columns[0]] = record["title"] or record["text"]
        present = {name: None if value != value else value for name, value in record.items()}
        return {**content, **present, "doc_id": doc_id}
