"""What a caller asks to have ranked, checked at the edge."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.files import digest
from ltr_assets.index.encoder_runtime import well_formed
from ltr_assets.schema import MAX_CANDIDATES, MAX_QUERY_CHARS
from ltr_assets.sources.columns import ALIASES, inner_fields, plain

Candidate = str | int | Mapping[str, Any]
_TITLE_CHARS = 160


@dataclass(frozen=True)
class Request:
    """`candidates` maps each id, in falling order, to its content, which is empty where only the id was given.

    `places` has the position among the candidates of each that came without an id.
    """

    query: str
    candidates: dict[str, dict[str, Any]] | None
    date: Any = None
    vector: Any = None
    places: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class FeatureRows:
    """One row a candidate, in falling order of id. `own` marks the baseline's own candidates."""

    ids: np.ndarray
    matrix: np.ndarray
    own: np.ndarray
    places: dict[str, int] = field(default_factory=dict)


class RequestReader:
    """Reads a document's keys as a table's headers are read: `ID` or `sku` is `doc_id`, and `Body` is `text`.

    `mapped` is the data set's `data.columns`.
    """

    def __init__(self, columns: Iterable[str], mapped: Mapping[str, str]) -> None:
        self._columns = dict.fromkeys(["doc_id", *columns])
        self._spellings = {plain(name): name for name in reversed(self._columns)}
        for name in self._columns:
            told = [mapped[key] for key in (f"documents.{name}", name) if key in mapped]
            for alias in (*told, *ALIASES["documents"].get(name, ())):
                self._spellings.setdefault(plain(alias), name)
        self._preference = {spelling: place for place, spelling in enumerate(self._spellings)}

    def read(self, query: str, candidates: Iterable[Candidate] | None, date: Any, vector: Any) -> Request:
        if not isinstance(query, str):
            raise InputError(f"The query must be text, not {type(query).__name__}.")
        if len(query) > MAX_QUERY_CHARS:
            raise InputError(f"The query has {len(query):,} characters; the limit is {MAX_QUERY_CHARS:,}. Shorten it.")
        by_id, places = (None, {}) if candidates is None else self._by_id(candidates)
        return Request(well_formed(query).strip(), by_id, date, vector, places)

    def _by_id(self, candidates: Iterable[Candidate]) -> tuple[dict[str, dict[str, Any]], dict[str, int]]:
        if isinstance(candidates, str | bytes | Mapping) or not isinstance(candidates, Iterable):
            raise InputError("The candidates must be a list of ids or documents. Put a single one in a list.")
        if isinstance(candidates, pd.DataFrame):
            candidates = candidates.head(MAX_CANDIDATES + 1).to_dict("records")
        given = list(islice(candidates, MAX_CANDIDATES + 1))
        if len(given) > MAX_CANDIDATES:
            raise InputError(f"There are more candidates than the limit of {MAX_CANDIDATES:,}. Send fewer.")
        by_id: dict[str, dict[str, Any]] = {}
        places: dict[str, int] = {}
        twins: Counter[str] = Counter()
        renames = lru_cache(self._renames)
        for candidate in given:
            content = dict(candidate) if isinstance(candidate, Mapping) else {"doc_id": candidate}
            if isinstance(candidate, Mapping):
                content |= inner_fields(content)
                content |= {ours: content[theirs] for ours, theirs in renames(tuple(content)).items()}
            if "doc_id" in content:
                doc_id = _as_id(content.pop("doc_id"))
            else:
                twins[name := digest({str(key): value for key, value in content.items()})] += 1
                doc_id = name if twins[name] == 1 else f"{name}-{twins[name]}"
                places[doc_id] = len(by_id)
            if doc_id in by_id:
                raise InputError(f"The candidate {doc_id!r:.200} is listed twice. List each once.")
            by_id[doc_id] = content
        return {doc_id: by_id[doc_id] for doc_id in sorted(by_id, reverse=True)}, places

    def _renames(self, keys: tuple[Any, ...]) -> dict[str, Any]:
        """For each column that is not among `keys`, the key that stands for it."""
        others = {plain(str(key)): key for key in keys if key not in self._columns}
        known = sorted(others.keys() & self._spellings.keys(), key=self._preference.__getitem__, reverse=True)
        return {self._spellings[name]: others[name] for name in known if self._spellings[name] not in keys}


def title_of(document: Mapping[str, Any]) -> str:
    """A line that stands for the document in a list of results."""
    return well_formed(str(document.get("title") or document.get("text") or "")[:_TITLE_CHARS])


def _as_id(value: Any) -> str:
    if not isinstance(value, str | Integral) or isinstance(value, bool) or value == "":
        raise InputError(
            f"{value!r:.80} is not an id. A candidate is an id, or a mapping with `doc_id` and its fields."
        )
    return well_formed(str(value))
