"""Settings for reading a data set and splitting its queries."""

import codecs
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ltr_assets.config.section import Section


class DataSettings(Section):
    """Where the tables are and how to read them. A file is a path or a pattern, from the data set's folder."""

    documents: str | None = None
    """The documents' file, where its name does not say so."""
    queries: str | None = None
    """The queries' file, or TREC topics."""
    judgments: str | None = None
    """The file with the grades: judgments, qrels, a RankLib list or one flat table."""
    candidates: str | None = None
    """The candidates' file, or a TREC run."""
    features: str | None = None
    """A ready feature table, in place of text."""
    clicks: str | None = None
    """A click log, in place of judgments: impressions, clicks alone or UBI events."""
    must_pass: str | None = None
    """A table of `query`, `doc_id` and `worst_rank`. A model that ranks one of them lower is rejected."""
    document_vectors: str | None = None
    """Your own document vectors: `.npy` row for row, or a table of `doc_id` and `vector`."""
    query_vectors: str | None = None
    """Your own query vectors, in the same form."""
    columns: dict[str, str] = {}
    """Your names for columns, such as `doc_id = "sku"`; `judgments.doc_id = "item"` holds for one table."""
    kinds: dict[str, Literal["text", "category", "number", "date", "ignore"]] = {}
    """The kind of a further column, where the inferred one is wrong: text, category, number, date or ignore."""
    encoding: str = "utf-8-sig"
    """Encoding of text files, such as `cp1252` or `utf-16`. The default is UTF-8, with or without its mark."""
    decimal: Literal["auto", ".", ","] = "auto"
    """The decimal mark. `auto` refuses a column that could be read either way, such as 1,234."""
    date_order: Literal["auto", "day-first", "month-first"] = "auto"
    """How to read 01/02/2024. `auto` refuses a column that could be read either way."""
    date_format: str | None = None
    """A `strptime` format, such as `%d.%m.%Y %Hh%M`, for dates that are not understood. It is tried first."""
    fold: int = Field(1, ge=1, le=5)
    """For LETOR's parts S1 to S5: fold 1 trains on S1 to S3, validates on S4 and tests on S5."""
    grades: dict[str, float] = {}
    """What each grade is worth, where it is a word or on another scale, such as `Exact = 2` or `1 = 0`."""
    skip_ungraded: bool = False
    """Take an empty grade as not judged yet, rather than as an error."""
    examination: list[Annotated[float, Field(gt=0)]] = []
    """For clicks: how often each position is looked at, from the top. By default it is estimated from the log."""
    conversion_weight: float = Field(2, ge=0, le=100)
    """For clicks: how many further clicks a conversion is worth."""
    roles: dict[str, Literal["context", "value", "outcome", "id", "ignore"]] = {}
    """The role of a further column of a log or of the queries, where the inferred one is wrong."""
    actions: dict[str, Literal["impression", "click", "conversion", "ignore"]] = {}
    """What a log's own event names mean, such as `product_click = "click"`."""
    max_searches: int = Field(20_000, ge=20)
    """For a log: the most searches to train on. Validation and test get a quarter each; the history counts all."""
    max_gigabytes: float = Field(8, gt=0)
    """The most that one file may hold, once decompressed."""

    @field_validator("columns", mode="before")
    @classmethod
    def _dotted(cls, columns: Any) -> Any:
        """TOML reads `judgments.doc_id` as a table within a table."""
        if not isinstance(columns, dict):
            return columns
        flat = {name: value for name, value in columns.items() if not isinstance(value, dict)}
        tables = {name: value for name, value in columns.items() if isinstance(value, dict)}
        return flat | {f"{table}.{name}": value for table, names in tables.items() for name, value in names.items()}

    @field_validator("date_format")
    @classmethod
    def _reads_a_year(cls, layout: str | None) -> str | None:
        moment = datetime(2024, 3, 31, tzinfo=UTC)
        if layout is not None and datetime.strptime(moment.strftime(layout), layout).year != moment.year:
            raise ValueError("Write a strptime format with a year, such as %d.%m.%Y")
        return layout

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            b"    ".decode(encoding, "ignore")
        except LookupError:
            raise ValueError("Name an encoding that Python knows, such as cp1252 or utf-16") from None
        return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


class SyntheticSettings(Section):
    """Generate the data instead of reading files."""

    enabled: bool = False
    """Generate a synthetic data set. Its gain proves only the plumbing."""
    grading: Literal["hidden", "text"] = "hidden"
    """`hidden` grades by properties that features see with noise; `text` by BM25 and cosine alone."""
    queries: int = Field(600, ge=10, le=100_000)
    """How many queries to generate."""
    seed: int = Field(0, ge=0)
    """Seed of the generator."""


class SplitSettings(Section):
    """Shares of the queries, used where the queries have no `split` column."""

    validation: float = Field(0.15, gt=0, lt=0.5)
    """Share of the queries that tune the baseline and stop training."""
    test: float = Field(0.15, gt=0, lt=0.5)
    """Share of the queries that the gate is decided on."""
