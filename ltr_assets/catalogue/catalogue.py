"""The stored documents, and taking some of them as a request's candidates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.filters import Condition
from ltr_assets.catalogue.layout import MAIN, Layout
from ltr_assets.catalogue.table import DocumentTable, single_spaced, spellings
from ltr_assets.config.ranking import TextSettings
from ltr_assets.index.arrays import load_arrays, save_arrays
from ltr_assets.index.vectors.search import VectorIndex, cosines
from ltr_assets.index.words.matching import Matches, TermQuery
from ltr_assets.index.words.terms import TermIndex
from ltr_assets.request import Request

DOCUMENTS = "documents.parquet"


@dataclass(frozen=True)
class OwnContent:
    """What a request says of its candidates. `ids` and `values` cover all of them.

    `columns` has what was given for each id. Those at `places` have a text or a vector of their own, and for them it
    is the whole document.
    """

    ids: np.ndarray
    columns: Mapping[str, Mapping[str, Any]]
    values: np.ndarray
    places: np.ndarray
    vectors: np.ndarray


def index_words(documents: pd.DataFrame, layout: Layout, folder: Path, settings: TextSettings) -> dict[str, TermIndex]:
    """Write the documents and an index of each text field: a catalogue's `words` folder."""
    indexes = {}
    for place, field in enumerate(layout.fields.values()):
        terms = (field.terms(layout.analyzer, text) for text in field.texts(documents))
        indexes[field.name] = TermIndex.build(terms, folder / f"field_{place}", settings, searchable=field.searchable)
    save_arrays(folder, values=layout.values(documents))
    documents.to_parquet(folder / DOCUMENTS, index=False)
    layout.save(folder)
    return indexes


class Catalogue:
    """Rows are in falling order of `doc_id`, so that the earlier row wins a tie as trec_eval has it.

    All files are opened at once, so it keeps working after they were deleted.
    """

    def __init__(self, words: Path, vectors: Path) -> None:
        file = pq.ParquetFile(words / DOCUMENTS)
        self.layout = Layout.load(words)
        self.indexes: dict[str, Any] = {
            name: TermIndex(words / f"field_{place}") for place, name in enumerate(self.layout.fields)
        }
        self.vectors: Any = VectorIndex(vectors)
        self.dimension: int = self.vectors.vectors.shape[1]
        self.values = load_arrays(words)["values"]
        self.ids = np.array(file.read(["doc_id"])[0].to_pylist(), object)
        self.table = DocumentTable(file.schema_arrow, file.read)
        self._row_of = {doc_id: row for row, doc_id in enumerate(self.ids)}

    @property
    def shown(self) -> np.ndarray | None:
        """Marks the rows that are not deleted or replaced. None stands for all."""
        return None

    def rows_of(self, doc_ids: Sequence[str] | np.ndarray) -> np.ndarray:
        """Each id's row, or -1 where it is unknown."""
        return np.array([self._row_of.get(doc_id, -1) for doc_id in doc_ids], np.intp)

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        """These rising rows in falling order of their ids."""
        return rows

    def documents(self, doc_ids: Sequence[str] | np.ndarray) -> dict[str, dict[str, Any]]:
        """The stored columns of those ids that are known."""
        rows = self.rows_of(doc_ids)
        return {document["doc_id"]: document for document in self.table.records(rows[rows >= 0])}

    def kind_of(self, column: str) -> str | None:
        """Whether a column holds text, numbers or dates. None if no document has it."""
        return self.table.kinds.get(column)

    def passing(self, condition: Condition) -> np.ndarray:
        """Marks the rows for which a filter's condition holds."""
        return self.table.passing(condition)

    def ids_with_text(self, texts: Sequence[str]) -> list[str | None]:
        """For each text, the one document that has it as its title, its text or the two joined, spacing aside."""
        texts, owners = list(map(single_spaced, texts)), defaultdict(list)
        for doc_id, record in self.documents(self._may_have_text(texts)).items():
            for spelling in spellings(record):
                owners[spelling].append(doc_id)
        return [owners[text][0] if len(owners[text]) == 1 else None for text in texts]

    def _may_have_text(self, texts: Sequence[str]) -> list[str]:
        return self.table.arrow["doc_id"].take(self.table.rows_with_text(texts)).to_pylist()


class Search:
    """One request against a catalogue. Retrieval and features share the query's terms, which are worked out once."""

    def __init__(self, catalogue: Catalogue, request: Request) -> None:
        self._catalogue, self._request = catalogue, request
        self._terms: dict[str, TermQuery] = {}

    def terms(self, field: str = MAIN) -> TermQuery:
        if field not in self._terms:
            layout = self._catalogue.layout
            words = layout.fields[field].query_terms(layout.analyzer, self._request.query)
            self._terms[field] = TermQuery(self._catalogue.indexes[field], words)
        return self._terms[field]

    def candidates(
        self, rows: np.ndarray, own: np.ndarray | None = None, content: OwnContent | None = None
    ) -> Candidates:
        """The documents at `rows`, with the request's `content` laid over them. By default all are the baseline's."""
        catalogue, layout, stored = self._catalogue, self._catalogue.layout, np.maximum(rows, 0)
        ids, values = (content.ids, content.values) if content else (catalogue.ids[stored], catalogue.values[stored])
        given, vectors = content.columns if content else {}, catalogue.vectors.take(stored)
        if content:
            vectors[content.places] = content.vectors

        def matches(name: str) -> Matches:
            terms, field = self.terms(name), layout.fields[name]
            passages = terms.index.take(stored)
            if content and len(content.places):
                texts = [field.terms(layout.analyzer, field.text(given[doc_id])) for doc_id in ids[content.places]]
                passages = passages.replaced(content.places, terms.index.describe(texts, terms.unseen))
            return Matches(terms, passages)

        def records() -> list[Mapping[str, Any]]:
            by_id = catalogue.documents(ids)
            return [{**by_id.get(doc_id, {}), **given.get(doc_id, {})} for doc_id in ids]

        own = np.ones(len(rows), bool) if own is None else own
        cosine = cosines(vectors, self._request.vector)
        parts = (ids, own, layout.columns, values, layout.fields, vectors, cosine, cache(matches), cache(records))
        corrected = partial(layout.analyzer.corrected, self._request.query)
        return Candidates(*parts, corrected_query=corrected, terms=self.terms)
