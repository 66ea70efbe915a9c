"""Checking a caller's request, and matching its documents' keys to the model's columns."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from numbers import Integral
from typing import Any

import pandas as pd

from ltr_assets.catalogue.filters import check_filter
from ltr_assets.errors import InputError
from ltr_assets.files import digest
from ltr_assets.normalise import well_formed
from ltr_assets.ranker.pages import MAX_DEPTH, MAX_PAGE
from ltr_assets.request import GivenCandidate, Request
from ltr_assets.schema import MAX_CANDIDATES, MAX_QUERY_CHARS
from ltr_assets.sources.cells import CellReader
from ltr_assets.sources.columns import ALIASES, inner_fields, plain

Candidate = str | int | Mapping[str, Any]
RETRIEVED_RESULTS = 10
MAX_FIELDS = 1000
_TITLE_CHARS = 160
_NAME_CHARS = 1000
_SHAPES_REMEMBERED = 16


class RequestReader:
    """Reads a document's keys as a table's headers are read: `ID` or `sku` is `doc_id`, and `Body` is `text`.

    `mapped` is the data set's `data.columns`.
    """

    def __init__(self, columns: Iterable[str], mapped: Mapping[str, str], cells: CellReader) -> None:
        self._cells = cells
        self._columns = dict.fromkeys(["doc_id", *columns])
        self._spellings = {plain(name): name for name in reversed(self._columns)}
        for name in self._columns:
            told = [mapped[key] for key in (f"documents.{name}", name) if key in mapped]
            for alias in (*told, *ALIASES["documents"].get(name, ())):
                self._spellings.setdefault(plain(alias), name)
        self._preference = {spelling: place for place, spelling in enumerate(self._spellings)}
        self._renames = lru_cache(_SHAPES_REMEMBERED)(self._find_renames)

    def read(self, request: Request) -> Request:
        """The request with its fields checked and typed. Its vector is left to the candidate source."""
        query, k = request.query, request.k
        if not isinstance(query, str):
            raise InputError(f"The query must be text, not {type(query).__name__}.")
        if len(query) > MAX_QUERY_CHARS:
            raise InputError(f"The query has {len(query):,} characters; the limit is {MAX_QUERY_CHARS:,}. Shorten it.")
        if k is not None and not _is_count(k):
            raise InputError(f"k is {k!r:.40}. Give the number of results as a whole number, or leave it out.")
        candidates = None if request.candidates is None else self._by_id(request.candidates)
        if k is None:
            k = RETRIEVED_RESULTS if candidates is None else len(candidates)
        date = self._cells.date(request.date, "The query's date") or datetime.now(UTC).replace(tzinfo=None)
        return replace(
            request,
            query=well_formed(query).strip(),
            candidates=candidates,
            k=int(k),
            date=date,
            filter=self._filter(request.filter),
            offset=_offset(request.offset, k if candidates is None else 0),
            fields=self._fields(request.fields),
        )

    def documents(self, documents: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
        """The columns to write, by id. Where an id comes twice, the later columns win."""
        by_id: dict[str, dict[str, Any]] = {}
        for place, document in enumerate(_listed(documents, "documents")):
            content = self.renamed(document) if isinstance(document, Mapping) else {}
            if "doc_id" not in content:
                raise InputError(
                    f"Document {place} (counting from 0) has no `doc_id`. Give each as a mapping with one."
                )
            doc_id = _as_id(content.pop("doc_id"))
            by_id[doc_id] = by_id.get(doc_id, {}) | content
        return by_id

    def ids(self, doc_ids: Iterable[str | int]) -> list[str]:
        return list(dict.fromkeys(map(_as_id, _listed(doc_ids, "ids"))))

    def renamed(self, document: Mapping[Any, Any]) -> dict[str, Any]:
        """The document with objects flattened, and each key that stands for a column replaced by the column's name."""
        flat = {key: value for key, value in document.items() if not isinstance(value, dict)} | inner_fields(document)
        ours = {theirs: name for name, theirs in self._renames(tuple(flat)).items()}
        return {ours.get(key) or well_formed(str(key)): value for key, value in flat.items()}

    def _column(self, name: str) -> str:
        return name if name in self._columns else self._spellings.get(plain(name[:_NAME_CHARS]), name)

    def _filter(self, given: Any) -> dict[str, Any] | None:
        if given is None:
            return None
        conditions = {self._column(name): wanted for name, wanted in check_filter(given).items()}
        if len(conditions) < len(given):
            raise InputError("The filter names one column twice, in two spellings. Give it one condition.")
        return conditions

    def _fields(self, names: Any) -> dict[str, str] | None:
        if names is None:
            return None
        listed = _listed(names, "fields", MAX_FIELDS)
        if not all(isinstance(name, str) for name in listed):
            raise InputError(f'The fields are {names!r:.80}. List the names of columns, as in ["title", "price"].')
        return {name: self._column(name) for name in listed}

    def _by_id(self, candidates: Iterable[Candidate]) -> dict[str, GivenCandidate]:
        by_id: dict[str, GivenCandidate] = {}
        twins: Counter[str] = Counter()
        for candidate in _listed(candidates, "candidates"):
            content = {"doc_id": candidate}
            if isinstance(candidate, Mapping):
                content = {**candidate, **inner_fields(candidate)}
                for ours, theirs in self._renames(tuple(content)).items():
                    content[ours] = content[theirs]
            if "doc_id" in content:
                doc_id, place = _as_id(content.pop("doc_id")), None
            else:
                twins[name := digest({str(key): value for key, value in content.items()})] += 1
                doc_id = name if twins[name] == 1 else f"{name}-{twins[name]}"
                place = len(by_id)
            if doc_id in by_id:
                raise InputError(f"The candidate {doc_id!r:.200} is listed twice. List each once.")
            by_id[doc_id] = GivenCandidate(content, place)
        return {doc_id: by_id[doc_id] for doc_id in sorted(by_id, reverse=True)}

    def _find_renames(self, keys: tuple[Any, ...]) -> dict[str, Any]:
        """For each column that is not among `keys`, the key that stands for it."""
        others = {plain(str(key)): key for key in keys if key not in self._columns}
        known = sorted(others.keys() & self._spellings.keys(), key=self._preference.__getitem__, reverse=True)
        return {self._spellings[name]: others[name] for name in known if self._spellings[name] not in keys}


def title_of(document: Mapping[str, Any]) -> str:
    """A line that stands for the document in a list of results."""
    return well_formed(str(document.get("title") or document.get("text") or "")[:_TITLE_CHARS])


def _listed(items: Any, what: str, limit: int = MAX_CANDIDATES) -> list[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"The {what} must be a list. Put a single one in a list.")
    if isinstance(items, pd.DataFrame):
        items = items.head(limit + 1).to_dict("records")
    listed = list(islice(items, limit + 1))
    if len(listed) > limit:
        raise InputError(f"There are more {what} than the limit of {limit:,}. Send fewer at a time.")
    return listed


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0


def _offset(offset: Any, retrieved: int) -> int:
    if offset is None:
        return 0
    if not _is_count(offset):
        raise InputError(f"offset is {offset!r:.40}. Give the number of results to skip as a whole number.")
    if offset and retrieved > MAX_PAGE:
        raise InputError(f"k is {retrieved:,}, but a page holds at most {MAX_PAGE} results. Ask for smaller pages.")
    if offset and offset + retrieved > MAX_DEPTH:
        raise InputError(f"Pages end at result {MAX_DEPTH:,}. Lower the offset, or narrow the search with a filter.")
    return int(offset)


def _as_id(value: Any) -> str:
    if not isinstance(value, str | Integral) or isinstance(value, bool) or value == "":
        raise InputError(
            f"{value!r:.80} is not an id. A candidate is an id, or a mapping with `doc_id` and its fields."
        )
    return well_formed(str(value))
