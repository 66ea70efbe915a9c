"""The documents as a ranker sees them: indexed text fields, numbers, dates and categories."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ltr_assets.config.ranking import TextSettings
from ltr_assets.files import read_json, write_json
from ltr_assets.index.analyzer import Analyzer
from ltr_assets.index.arrays import load_arrays, save_arrays
from ltr_assets.index.language import language_of
from ltr_assets.index.terms import TermIndex
from ltr_assets.schema import ColumnKind, column_kind

MAIN = "main"
GRAMS = "grams"


@dataclass(frozen=True)
class Field:
    """Text that is matched as one: the non-empty `columns` of a document, joined."""

    name: str
    columns: list[str]
    searchable: bool = False

    def text(self, document: Mapping[str, Any]) -> str:
        return " ".join(value for column in self.columns if isinstance(value := document.get(column), str) and value)

    def texts(self, documents: pd.DataFrame) -> list[str]:
        rows = zip(*(documents[column].tolist() for column in self.columns), strict=True)
        return [self.text(dict(zip(self.columns, row, strict=True))) for row in rows]

    def terms(self, analyzer: Analyzer, text: str) -> list[str]:
        return analyzer.grams(text) if self.name == GRAMS else analyzer.terms(text)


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


class Collection:
    """Rows are in falling order of `doc_id`, so that the earlier row wins a tie as trec_eval has it."""

    def __init__(self, folder: Path) -> None:
        about = read_json(folder / "collection.json")
        self._folder = folder
        self.analyzer = Analyzer(about["language"], about["stop_words"])
        self.fields = {field["name"]: Field(**field) for field in about["fields"]}
        self.indexes = {name: TermIndex(folder / f"field_{place}") for place, name in enumerate(self.fields)}
        self.columns = [Column(**column) for column in about["columns"]]
        self.values = load_arrays(folder)["values"]
        self.ids = np.array(pq.ParquetFile(folder / "documents.parquet").read(["doc_id"])[0].to_pylist(), object)

    @classmethod
    def build(cls, documents: pd.DataFrame, folder: Path, settings: TextSettings) -> Self:
        is_told = settings.language.lower() != "auto"
        analyzer = Analyzer.for_language(
            settings.language if is_told else language_of(main_field(documents).texts(documents))
        )
        fields, columns = _plan(documents)
        for place, field in enumerate(fields):
            terms = (field.terms(analyzer, text) for text in field.texts(documents))
            TermIndex.build(terms, folder / f"field_{place}", settings, searchable=field.searchable)
        save_arrays(folder, values=column_values(columns, documents))
        documents.to_parquet(folder / "documents.parquet", index=False)
        about = {"language": analyzer.language, "stop_words": sorted(analyzer.stop_words)}
        parts = {"fields": [asdict(field) for field in fields], "columns": [asdict(column) for column in columns]}
        write_json(folder / "collection.json", about | parts)
        return cls(folder)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {doc_id: row for row, doc_id in enumerate(self.ids)}

    @cached_property
    def table(self) -> pa.Table:
        return pq.ParquetFile(self._folder / "documents.parquet").read().combine_chunks()

    def column_named(self, source: str) -> int | None:
        return next((place for place, column in enumerate(self.columns) if column.source == source), None)


def main_field(documents: pd.DataFrame) -> Field:
    """Title and text, which BM25 and the encoder read."""
    return Field(MAIN, [name for name in ("title", "text") if name in documents], searchable=True)


def column_values(columns: list[Column], documents: pd.DataFrame) -> np.ndarray:
    values = np.empty((len(documents), len(columns)))
    for place, column in enumerate(columns):
        values[:, place] = column.numbers(documents[column.source])
    return values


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
    for source, name in safe_names(further, taken=(MAIN, GRAMS, "title")).items():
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
    return fields, columns
