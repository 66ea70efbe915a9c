"""From scored candidates to one page of results.

A score depends on the other candidates, so retrieving deeper for a later page would reorder the earlier ones.
Candidates therefore come in rounds that no request's `offset` or `k` has a say in. The first round is what
training saw, and each later one ranks after all before it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from ltr_assets.event import RankingEvent
from ltr_assets.index.arrays import best
from ltr_assets.request import Request

MAX_PAGE = 250
MAX_DEPTH = 10_000

_GAP = 1.0


class Result(dict[str, Any]):
    """One ranked document. Its keys, `doc_id` and `score` among them, can be read as attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Ranking(list[Result]):
    """Results, best first. `unknown` has the ids of all given candidates that the catalogue lacks.

    `date` and `context` are the request's, as they were read.
    """

    def __init__(self, request: Request, unknown: Iterable[str] = ()) -> None:
        super().__init__()
        self.date, self.context, self.unknown = request.date, request.context, list(unknown)

    def as_json(self) -> dict[str, Any]:
        """`results`, and `unknown` if there are any."""
        return {"results": [dict(result) for result in self]} | ({"unknown": self.unknown} if self.unknown else {})


@dataclass(frozen=True)
class Scored:
    """One score a candidate, NaN for one that is left out. `reasons` explains the scores of some rows."""

    scores: np.ndarray
    reasons: Callable[[np.ndarray], list[dict[str, Any]]] | None = None


def page_of(
    first: RankingEvent,
    score: Callable[[RankingEvent], Scored],
    further: Callable[[RankingEvent, set[str]], RankingEvent | None],
) -> Ranking:
    """`further` adds to the first round's candidates the next ones that are not among the given ids."""
    request, page = first.request, Ranking(first.request, first.candidates.unknown)
    start, end = request.offset, request.offset + (request.k or 0)
    if request.candidates is None:
        end = min(end, MAX_DEPTH)
    taken: set[str] = set()
    event: RankingEvent | None = first
    lowest, explains = None, False
    while event and len(taken) < end:
        scored, ids = score(event), event.candidates.ids
        is_new = ~np.isnan(scored.scores)
        if taken:
            is_new &= np.array([doc_id not in taken for doc_id in ids], bool)
        explains, rows = scored.reasons is not None, np.flatnonzero(is_new)
        if not len(rows):
            break
        scores = scored.scores[rows]
        shift = 0.0 if lowest is None else lowest - _GAP - float(scores.max())
        top = rows[best(scores, end - len(taken))][max(start - len(taken), 0) :]
        page += _results(event, scored, top, shift)
        lowest = float(scores.min()) + shift
        taken.update(ids[rows])
        event = further(first, taken) if len(taken) < end and _goes_on(request) else None
    # Nothing says that an unknown document would pass a filter.
    last = [] if request.filter else page.unknown[max(start - len(taken), 0) : max(end - len(taken), 0)]
    page += _unknown_results(request, last, (lowest or 0.0) - _GAP, explains=explains)
    return page


def _goes_on(request: Request) -> bool:
    """A `k` too large for a page asks for the candidates that the evaluation saw, and for no more."""
    return request.candidates is None and (bool(request.filter) or (request.k or 0) <= MAX_PAGE)


def _results(event: RankingEvent, scored: Scored, rows: np.ndarray, shift: float) -> list[Result]:
    request, ranked = event.request, zip(event.candidates.ids[rows], scored.scores[rows].tolist(), strict=True)
    results = [Result(doc_id=doc_id, score=score + shift) for doc_id, score in ranked]
    for result in results if request.candidates else ():
        if (place := request.candidates[result["doc_id"]].place) is not None:
            result["index"] = place
    if request.fields is not None and results:
        records = event.candidates.records()
        for result, row in zip(results, rows, strict=True):
            result["fields"] = _fields(records[row], request.fields)
    if scored.reasons and results:
        for result, reasons in zip(results, scored.reasons(rows), strict=True):
            result |= reasons | {"bias": reasons["bias"] + shift}
    return results


def _unknown_results(request: Request, doc_ids: list[str], score: float, *, explains: bool) -> Iterator[Result]:
    for doc_id in doc_ids:
        result = Result(doc_id=doc_id, score=score, unknown=True)
        if request.fields is not None:
            result["fields"] = _fields(request.candidates[doc_id].content | {"doc_id": doc_id}, request.fields)
        yield Result(result, features={}, contributions={}, bias=score) if explains else result


def _fields(record: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    return {name: _plain(record.get(column)) for name, column in columns.items()}


def _plain(value: Any) -> Any:
    """The value as JSON can hold it."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat() if value == value else None
    return value if isinstance(value, str | int | dict) else None
