"""The bodies of requests and answers. The OpenAPI schema is made from them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, field_validator, model_validator

from ltr_assets.errors import suggest
from ltr_assets.schema import MAX_CANDIDATES, MAX_QUERY_CHARS

MAX_BODY_BYTES = 8 * 2**20
MAX_TEXT_DOCUMENTS = 1_000
MAX_COMPARED = 50
_MAX_ITEMS = 10_000

_Scalar = str | int | float | bool | None
# pydantic would list every fault of a document, at a cost far above its size; `_flat` stops at the first.
_Candidate = SkipValidation[str | int | dict[str, _Scalar | list[_Scalar]]]
_Candidates = Annotated[list[_Candidate], Field(max_length=MAX_CANDIDATES)]
_Vector = Annotated[list[float], Field(max_length=_MAX_ITEMS, fail_fast=True)]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class RankRequest(_Message):
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "transit visa for London", "k": 3}]})

    query: str = Field(max_length=MAX_QUERY_CHARS)
    """What was searched for. A model that was trained on a feature table ignores it."""
    candidates: _Candidates | None = None
    """Known ids, or documents as objects with `doc_id` and their fields. By default the corpus is searched."""
    k: int | None = Field(None, ge=0, le=MAX_CANDIDATES)
    """How many results. By default all the given candidates, or 10 retrieved ones."""
    date: str | None = Field(None, max_length=64, examples=["2024-03-31"])
    """When the query was asked, in ISO 8601. By default now."""
    vector: _Vector | None = None
    """The query's own vector, for a model that was trained on supplied vectors."""

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, body: Any) -> Any:
        for name in body if isinstance(body, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"{name!a:.80} is no field of a request. {suggest(name[:80], cls.model_fields)}")
        return body

    @field_validator("candidates")
    @classmethod
    def _flat(cls, candidates: list[Any] | None) -> list[Any] | None:
        for place, candidate in enumerate(candidates or ()):
            if type(candidate) not in (str, int) and not _is_document(candidate):
                raise ValueError(
                    f"candidates[{place}] must be an id, or an object of at most {_MAX_ITEMS:,} plain values "
                    "and flat lists. Write a nested field with a dot, as in size.width."
                )
        return candidates


def _is_document(candidate: Any) -> bool:
    if not isinstance(candidate, dict) or len(candidate) > _MAX_ITEMS:
        return False
    kinds = set(map(type, candidate.values()))
    lists = (value for value in candidate.values() if isinstance(value, list)) if list in kinds else ()
    return dict not in kinds and all({dict, list}.isdisjoint(map(type, values)) for values in lists)


class CompareRequest(RankRequest):
    k: int = Field(10, ge=0, le=MAX_COMPARED)
    """How many results of each ranker."""


class Ranked(_Message):
    doc_id: str
    score: float


class Placed(Ranked):
    index: int | None = None
    """Only for a candidate that came without an id: its place among the candidates, from 0."""


class RankAnswer(_Message):
    results: list[Placed]
    """Best first."""
    model_version: str
    """The id of the bundle that gave these scores."""


class Reason(_Message):
    feature: str
    value: float | None
    """Null where it is missing."""
    contribution: float
    """Its part of the score."""


class Compared(Ranked):
    title: str
    other_rank: int | None
    """Where the other ranker puts this document, from 1; null if it does not rank it."""
    reasons: list[Reason]
    """Largest first."""


class CompareAnswer(_Message):
    baseline: list[Compared]
    model: list[Compared]
    baseline_formula: str
    dataset: str
    synthetic: bool
    """Whether the model was trained on generated data."""
    model_version: str


class Health(_Message):
    status: Literal["ok"]
    model_version: str
    stale: bool
    """True while a newer model should be live and does not load. The server's log says why."""


class Refusal(_Message):
    detail: str
    """What is wrong, and the remedy."""
