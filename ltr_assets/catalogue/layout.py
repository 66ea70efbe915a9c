"""How a document's columns become text fields and numbers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ltr_assets.catalogue.identifiers import code_of, identifier_columns, may_be_id
from ltr_assets.config.ranking import TextSettings
from ltr_assets.files import read_json, write_json
from ltr_assets.index.words.analyzer import Analyzer
from ltr_assets.index.words.language import language_of
from ltr_assets.schema import ColumnKind, column_kind

MAIN = "main"
GRAMS = "grams"
IDS = "doc_id"
_FILE = "collection.json"
_LANGUAGE_SAMPLE = 1000


@dataclass(frozen=True)
class Field:
    """Text that is matched as one: the non-empty `columns` of a document, joined."""

    name: str
    columns: list[str]
    searchable: bool = False
    id_columns: Sequence[str] = ()

    def text(self, document: Mapping[str, Any]) -> str:
        return " ".join(value for column in self.columns if isinstance(value := document.get(column), str) and value)

    def texts(self, documents: pd.DataFrame) -> list[str]:
        rows = zip(*(documents[column].tolist() for column in self.columns), strict=True)
        return [self.text(dict(zip(self.columns, row, strict=True))) for row in rows]

    def terms(self, analyzer: Analyzer, text: str) -> list[str]:
        return analyzer.grams(text) if self.name == GRAMS else analyzer.terms(text)

    def query_terms(self, analyzer: Analyzer, query: str) -> list[str]:
        return analyzer.grams(query) if self.name == GRAMS else analyzer.query_terms(query)


@dataclass(frozen=True)
class IdField(Field):
    """The values of `id_columns`, each as one term. They are not text, so `columns` is empty."""

    def text(self, document: Mapping[str, Any]) -> str:
        return " ".join(code_of(document.get(column)) for column in self.id_columns)

    def texts(self, documents: pd.DataFrame) -> list[str]:
        codes = (map(code_of, documents[column].tolist()) for column in self.id_columns)
        return list(map(" ".join, zip(*codes, strict=True)))

    def terms(self, analyzer: Analyzer, text: str) -> list[str]:
        return text.split()

    def query_terms(self, analyzer: Analyzer, query: str) -> list[str]:
        return [code_of(query)] if may_be_id(query, analyzer.word_counts) else []


@dataclass(frozen=True)
class Column:
    """A column held as numbers: dates as days since 1970, categories as their place among `levels`."""

    source: str
    name: str
    kind: ColumnKind
    levels: list[str]
    low: float = 0
    high: float = 0
    middle: float = 0
    spread: float = 1

    def numbers(self, values: pd.Series) -> np.ndarray:
        if self.kind == "category":
            codes = self._level_index.get_indexer(values.astype("str"))
            return np.where(codes < 0, np.nan, codes)
        return days(values) if self.kind == "date" else values.to_numpy(np.float64, na_value=np.nan)

    @cached_property
    def _level_index(self) -> pd.Index:
        return pd.Index(self.levels, dtype="str")


@dataclass(frozen=True)
class Layout:
    """The analyzer's rules and the columns' statistics. They are fitted in training and stay with the model."""

    analyzer: Analyzer
    fields: dict[str, Field]
    columns: list[Column]

    @classmethod
    def fit(cls, documents: pd.DataFrame, settings: TextSettings) -> Self:
        language = settings.language
        if language.lower() == "auto":
            language = language_of(main_field(documents).texts(documents[:: 1 + len(documents) // _LANGUAGE_SAMPLE]))
        fields, columns = _plan(documents)
        texts = chain.from_iterable(field.texts(documents) for field in fields if field.columns and field.searchable)
        return cls(Analyzer.fit(language, texts), {field.name: field for field in fields}, columns)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / _FILE)
        fields = {field["name"]: (IdField if field.get("id_columns") else Field)(**field) for field in saved["fields"]}
        return cls(Analyzer.load(saved), fields, [Column(**c) for c in saved["columns"]])

    def save(self, folder: Path) -> None:
        parts = {"fields": list(map(asdict, self.fields.values())), "columns": list(map(asdict, self.columns))}
        write_json(folder / _FILE, self.analyzer.saved() | parts)

    def values(self, documents: pd.DataFrame) -> np.ndarray:
        """One row a document, and one number for each of `columns`."""
        values = np.empty((len(documents), len(self.columns)))
        for place, column in enumerate(self.columns):
            values[:, place] = column.numbers(documents[column.source])
        return values


def main_field(documents: pd.DataFrame) -> Field:
    """Title and text, which BM25 and the encoder read."""
    return Field(MAIN, [name for name in ("title", "text") if name in documents], searchable=True)


def days(dates: pd.Series) -> np.ndarray:
    return (dates.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def safe_names(names: Iterable[str], *, taken: Iterable[str] = ()) -> dict[str, str]:
    """Distinct names that LightGBM keeps as they are."""
    used, safe = set(taken), {}
    for name in names:
        candidate = re.sub(r"[^\w.-]", "_", name) or "unnamed"
        while candidate in used:
            candidate += "_"
        used.add(candidate)
        safe[name] = candidate
    return safe


def _plan(documents: pd.DataFrame) -> tuple[list[Field], list[Column]]:
    main = main_field(documents)
    filled = [source for source in main.columns if documents[source].notna().any()] or main.columns
    fields = [main, Field(GRAMS, filled[:1])]
    if len(filled) == 2:
        fields.append(Field("title", ["title"]))
    columns = []
    further = [source for source in documents.columns if source not in ("doc_id", *main.columns)]
    for source, name in safe_names(further, taken=(MAIN, GRAMS, IDS, "title")).items():
        present = documents[source].dropna()
        kind = column_kind(present)
        if present.empty:
            continue
        if kind == "text":
            fields.append(Field(name, [source], searchable=True))
        elif kind == "category":
            fields.append(Field(name, [source]))
            levels = present.astype("str").value_counts().sort_index().sort_values(ascending=False, kind="stable")
            columns.append(Column(source, name, kind, levels.index.tolist()))
        else:
            numbers = days(present) if kind == "date" else present.to_numpy(np.float64)
            low, middle, high = np.quantile(numbers, [0, 0.5, 1]).tolist()
            spread = float(np.median(np.abs(numbers - middle)[numbers != middle])) if high > low else 1.0
            columns.append(Column(source, name, kind, [], low, high, middle, spread))
    return [*fields, IdField(IDS, [], searchable=True, id_columns=identifier_columns(documents))], columns
