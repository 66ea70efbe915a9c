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
# pydantic would list every fault of a document, at a cost far above its size; `check_flat` stops at the first.
_Candidate = SkipValidation[str | int | dict[str, _Scalar | list[_Scalar]]]
Candidates = Annotated[list[_Candidate], Field(max_length=MAX_CANDIDATES)]
_Vector = Annotated[list[float], Field(max_length=_MAX_ITEMS, fail_fast=True)]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class _Request(_Message):
    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, body: Any) -> Any:
        for name in body if isinstance(body, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"{name!a:.80} is no field of a request. {suggest(name[:80], cls.model_fields)}")
        return body


class RankRequest(_Request):
    query: str = Field(max_length=MAX_QUERY_CHARS)
    """What was searched for. A model that was trained on a feature table ignores it."""
    candidates: Candidates | None = None
    """Known ids, or documents as objects with `doc_id` and their fields. By default the corpus is searched."""
    k: int | None = Field(None, ge=0, le=MAX_CANDIDATES)
    """How many results. By default all the given candidates, or 10 retrieved ones."""
    date: str | None = Field(None, max_length=64, examples=["2024-03-31"])
    """When the query was asked, in ISO 8601. By default now."""
    vector: _Vector | None = None
    """The query's own vector, for a model that was trained on supplied vectors."""
    context: SkipValidation[dict[str, _Scalar] | None] = Field(None, examples=[{"device": "phone"}])
    """What is known about the search, such as the device or the country."""
    filter: SkipValidation[dict[str, Any] | None] = Field(None, examples=[{"brand": "Acme", "price": {"lt": 500}}])
    """Only documents whose columns have this value, one of a list, or lie within `gt`, `gte`, `lt` and `lte`."""
    offset: int = Field(0, ge=0, le=MAX_CANDIDATES)
    """How many results to skip, for a later page."""
    fields: list[str] | None = Field(None, max_length=_MAX_ITEMS, fail_fast=True, examples=[["title"]])
    """Columns to return with each result."""

    @field_validator("candidates")
    @classmethod
    def _flat(cls, candidates: list[Any] | None) -> list[Any] | None:
        check_flat("candidates", candidates or [])
        return candidates

    def arguments(self) -> dict[str, Any]:
        """As `rank_query` takes them."""
        return {name: value for name, value in self if value is not None}


def check_flat(field: str, documents: list[Any]) -> None:
    for place, document in enumerate(documents):
        if type(document) not in (str, int) and not _is_document(document):
            raise ValueError(
                f"{field}[{place}] must be an id, or an object of at most {_MAX_ITEMS:,} plain values "
                "and flat lists. Write a nested field with a dot, as in size.width."
            )


def _is_document(candidate: Any) -> bool:
    if not isinstance(candidate, dict) or len(candidate) > _MAX_ITEMS:
        return False
    kinds = set(map(type, candidate.values()))
    lists = (value for value in candidate.values() if isinstance(value, list)) if list in kinds else ()
    return dict not in kinds and all({dict, list}.isdisjoint(map(type, values)) for values in lists)


class CompareRequest(RankRequest):
    k: int = Field(10, ge=0, le=MAX_COMPARED)
    """How many results of each ranker."""


class DocumentsRequest(_Request):
    documents: list[SkipValidation[dict[str, Any]]] = Field(max_length=MAX_CANDIDATES)
    """Each has a `doc_id`. The columns given replace the stored ones, and null clears one."""


class FeedbackRequest(_Request):
    search_id: str = Field(max_length=100)
    """From the answer that showed the result."""
    doc_id: str | int
    action: Literal["click", "conversion"]


class Ranked(_Message):
    doc_id: str
    score: float
    unknown: bool = False
    """Only for an id that the catalogue lacks. Such results come last."""


class Placed(Ranked):
    index: int | None = None
    """Only for a candidate that came without an id: its place among the candidates, from 0."""
    fields: dict[str, Any] | None = None
    """Only where the request names `fields`."""


class RankAnswer(_Message):
    results: list[Placed]
    """Best first. Show them in this order."""
    model_version: str
    """The id of the bundle that gave these scores."""
    search_id: str
    """Send it back with `POST /feedback`."""
    unknown: list[str] = []
    """Only where there are any: the candidates' ids that the catalogue lacks."""
    unlearned: str | None = None
    """Only for a model of `ltr run --baseline-only`: a sentence that says so."""


class Feature(_Message):
    feature: str
    value: float | None
    """Null where it is missing."""
    contribution: float


class Reason(_Message):
    signal: str
    """What was measured, in plain words."""
    contribution: float
    """Its part of the score."""
    features: list[Feature]
    """The forms in which the model reads this signal."""


class Compared(Ranked):
    title: str
    other_rank: int | None
    """Where the other ranker puts this document, from 1; null if it does not rank it."""
    reasons: list[Reason]
    """Largest first, then the starting score. They add up to the score."""


class About(_Message):
    dataset: str
    version: int | None
    """The number that `ltr models` shows; null for a bundle that is served from its folder."""
    model_version: str
    """The bundle's id."""
    synthetic: bool
    """Whether the model was trained on generated data."""
    unlearned: str | None
    """For a model of `ltr run --baseline-only`, a sentence that says so."""


class ModelAnswer(About):
    kind: Literal["text", "table"]
    """Whether the model searches documents, or ranks the feature rows that it is sent."""
    example: dict[str, Any]
    """A request that this model can rank."""


class CompareAnswer(About):
    baseline: list[Compared]
    model: list[Compared]
    baseline_formula: str
    match: Literal["words", "meaning", "nothing"] | None
    """How the query matches the candidates. With `nothing`, the results are arbitrary. Null for feature rows."""


class Stored(_Message):
    stored: int


class Deleted(_Message):
    deleted: int
    """0 if the catalogue had no such document."""


class Recorded(_Message):
    recorded: Literal[True] = True


class Health(_Message):
    status: Literal["ok"]
    version: int | None
    """The number that `ltr models` shows."""
    model_version: str
    stale: bool
    """True while a newer model should be live and does not load. The server's log says why."""


class Refusal(_Message):
    detail: str
    """What is wrong, and the remedy."""
