"""The candidates that a caller names for a text model: ids, changes to stored documents, and new documents."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.catalogue import Catalogue, OwnContent, Search
from ltr_assets.catalogue.document_reader import DocumentReader
from ltr_assets.catalogue.document_vectors import DocumentVectors
from ltr_assets.errors import InputError
from ltr_assets.request import GivenCandidate


def given_candidates(
    search: Search,
    given: Mapping[str, GivenCandidate],
    catalogue: Catalogue,
    reader: DocumentReader,
    vectors: DocumentVectors,
    reference: np.ndarray,
) -> Candidates:
    """Those of `given` that the catalogue knows or that bring their own text.

    If there are `reference` rows of the catalogue, features compare the candidates with those alone.
    """
    rows, content = _content(given, catalogue, reader, vectors)
    candidates = search.candidates(rows, content=content)
    if not len(reference):
        return candidates
    others = np.setdiff1d(reference, rows)
    ids = np.concatenate([content.ids, catalogue.ids[others]])
    order = np.array(sorted(range(len(ids)), key=ids.tolist().__getitem__, reverse=True))
    places, all_rows = order.argsort()[: len(rows)], np.concatenate([rows, others])[order]
    values = np.concatenate([content.values, catalogue.values[others]])[order]
    wider = search.candidates(
        all_rows, content=replace(content, ids=ids[order], values=values, places=places[content.places])
    )
    return replace(candidates, within=(replace(wider, reference=np.isin(all_rows, reference)), places))


def _content(
    given: Mapping[str, GivenCandidate], catalogue: Catalogue, reader: DocumentReader, vectors: DocumentVectors
) -> tuple[np.ndarray, OwnContent]:
    ids = np.array(list(given), object)
    rows = catalogue.rows_of(ids)
    known = rows >= 0
    for place in np.flatnonzero(~known).tolist():
        known[place] = _is_document(given[ids[place]], reader)
    ids, rows = ids[known], rows[known]
    own = {doc_id: reader.typed(doc_id, content) for doc_id in ids if (content := given[doc_id].content)}
    values, with_text = np.where(rows[:, None] < 0, np.nan, catalogue.values[rows]), {}
    for place, doc_id in enumerate(ids):
        if content := own.get(doc_id, {}):
            reader.fill(values[place], content)
            if rows[place] < 0 or not reader.indexed.isdisjoint(content) or vectors.is_supplied(content):
                with_text[doc_id] = place
    stored = catalogue.documents(list(with_text)) if with_text else {}
    own |= {doc_id: reader.whole(doc_id, stored.get(doc_id, {}) | own[doc_id]) for doc_id in with_text}
    rewritten = [i for i in with_text if reader.differs(own[i], stored.get(i)) or vectors.is_supplied(own[i])]
    places = np.array([with_text[doc_id] for doc_id in rewritten], np.intp)
    new_vectors = vectors.of([own[doc_id] for doc_id in rewritten], stored, catalogue)
    return rows, OwnContent(ids, own, values, places, new_vectors)


def _is_document(candidate: GivenCandidate, reader: DocumentReader) -> bool:
    """Whether a candidate that the catalogue lacks is a new document. An id with only a fresh price is not."""
    if candidate.place is None:
        return not candidate.content.keys().isdisjoint(("title", "text", "vector"))
    if candidate.content.keys().isdisjoint([*reader.kinds, "vector"]):
        raise InputError(
            f"Candidate {candidate.place} (counting from 0) has no id, and no column that the model reads. "
            f"Pass a mapping with `doc_id`, or with its columns: {', '.join(reader.kinds):.300}."
        )
    return True
