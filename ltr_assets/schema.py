"""The tables of a validated data set. Every reader produces a `Corpus`; no later stage reads the user's files."""

import re
import unicodedata
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr_assets.files import read_json, write_json

SPLITS = ("train", "validation", "test")
PAIR = ["query_id", "doc_id"]
ENGINE_SCORE = "engine_score"
HISTORY_UNTIL = "history_until"
ID_MATCH, ID_BONUS = "query_is_id", 1000.0
"""The feature that marks the document whose id the query is, and what it adds to any score."""

MAX_CANDIDATES = 10_000  # LightGBM's limit for one query
MAX_QUERY_CHARS = 10_000
MAX_FIELD_CHARS = 1_000_000

ColumnKind = Literal["text", "category", "number", "date"]

_TABLES = ("documents", "queries", "judgments", "candidates", "features", "clicks")
_VECTORS = ("document_vectors", "query_vectors")


@dataclass(frozen=True)
class Finding:
    """Something that validation noticed. An error stops the run; a warning is reported."""

    check: str
    severity: Literal["error", "warning"]
    message: str
    count: int = 1


@dataclass(frozen=True)
class Corpus:
    """The tables of one data set. Ids are text, dates are UTC without a zone, and a missing value is NA.

    documents: `doc_id` (unique), `title` or `text` or both, and further columns whose dtype gives their
        `column_kind`. `date` is a date and `authority` a number. With `features`, it has `doc_id` alone.
    queries: `query_id` (unique), `query`, optionally `date`, `split` and more. Each has a judgment.
        With `features` and no query text, `query` repeats the id.
    judgments: `query_id`, `doc_id`, `relevance` (float, at least 0), one row a pair. A few may name a document
        that is not in `documents`; they still count towards the ideal ranking.
    candidates: `query_id`, `doc_id` (both known, one row a pair) and optionally `engine_score`, higher first.
    features: a ready feature table in place of text: `query_id`, `doc_id`, one float32 column a feature.
        Then `candidates` is None, and `engine_score` may stand here; it is not a feature.
    document_vectors, query_vectors: the user's own, float32, row for row with their tables; both or neither.
    clicks: every row of a log whose searches are in order: `query` (its `query_identity`), `doc_id`, `time`, `clicks`,
        `conversions`, expected `examinations`, and `context.NAME` columns. Each row of `queries` is then one search,
        which may count the clicks before its `history_until`.
    notes: JSON facts about the source. `synthetic` is true for generated data. `conventions` has the `decimal`
        or `date_order` that was inferred for a column, by the column's name.
    """

    documents: pd.DataFrame
    queries: pd.DataFrame
    judgments: pd.DataFrame
    candidates: pd.DataFrame | None = None
    features: pd.DataFrame | None = None
    document_vectors: np.ndarray | None = None
    query_vectors: np.ndarray | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)
    clicks: pd.DataFrame | None = None

    @property
    def listed_pairs(self) -> pd.DataFrame | None:
        """The pairs that the user gave to be ranked: candidates, or else feature rows. None if they are retrieved."""
        return self.candidates if self.features is None else self.features

    def save(self, folder: Path) -> None:
        for name in _TABLES:
            if (table := getattr(self, name)) is not None:
                # Measured numbers hardly shrink, and a table of them can be huge.
                plain = {"use_dictionary": False, "compression": None} if name == "features" else {}
                table.to_parquet(folder / f"{name}.parquet", index=False, write_statistics=False, **plain)
        for name in _VECTORS:
            if (vectors := getattr(self, name)) is not None:
                np.save(folder / f"{name}.npy", vectors)
        write_json(folder / "corpus.json", {"findings": [asdict(f) for f in self.findings], "notes": self.notes})

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts: dict[str, Any] = {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
        parts |= {path.stem: np.load(path, mmap_mode="r") for path in folder.glob("*.npy")}
        about = read_json(folder / "corpus.json")
        return cls(**parts, findings=[Finding(**finding) for finding in about["findings"]], notes=about["notes"])


def column_kind(column: pd.Series) -> ColumnKind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) else "text"


def among(ids: pd.Series, known: pd.Series | pd.Index) -> np.ndarray:
    """As `ids.isin(known)`, which converts each known text in Python and takes seconds for many."""
    values, wanted = (pa.array(column, pa.large_string()) for column in (ids, known))
    return pc.is_in(values, value_set=wanted).to_numpy(zero_copy_only=False)


def normalise_query(query: str) -> str:
    """A query's letters and digits, in lower case."""
    folded = unicodedata.normalize("NFKC", query).casefold()
    return " ".join(re.findall(r"\w+", folded) or folded.split())


def query_words(query: str) -> str:
    """A query's words, sorted. `Cheap flights` and `flights, cheap` get the same key, and so the same split."""
    return " ".join(sorted(normalise_query(query).split()))


def query_identity(query: str) -> str:
    """The key by which spellings share labels: `Red sofa?` and `red sofa` are one query, `C++` and `C#` are two."""
    folded = unicodedata.normalize("NFKC", query).casefold()
    spaced = "".join(" " if unicodedata.category(sign)[0] == "P" and sign != "#" else sign for sign in folded)
    return " ".join(spaced.split() or folded.split())
