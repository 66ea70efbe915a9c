"""One search, as Python, the command line, HTTP, MLflow and training all present it."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

EPOCH = datetime(1970, 1, 1)


class GivenCandidate(NamedTuple):
    """`content` is empty where only an id was given. `place` is set for a candidate that came without an id."""

    content: dict[str, Any]
    place: int | None


@dataclass(frozen=True)
class Request:
    """A caller may spell the fields in any way that `rank_query` accepts.

    By the time that features see a request, `RequestReader` has checked it: `candidates` maps each id to a
    `GivenCandidate`, `date` is a datetime in UTC, `vector` has unit length, `filter` goes by the columns' own names,
    `fields` maps each name as the caller spelled it to its column, and `context` is a dict of typed values.
    """

    query: str
    candidates: Any = None
    k: int | None = None
    date: Any = None
    vector: Any = None
    filter: Any = None
    offset: int = 0
    fields: Any = None
    context: Any = None

    @property
    def day(self) -> float:
        """The date in days since 1970; NaN for a training query that has none."""
        return math.nan if self.date is None else (self.date.replace(microsecond=0) - EPOCH) / timedelta(days=1)


@dataclass(frozen=True)
class DocumentAsQuery(Request):
    """A data set's query that is itself the document `doc_id`, which retrieval therefore skips."""

    doc_id: str = ""
