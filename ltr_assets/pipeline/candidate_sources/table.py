"""The candidates of a ready feature table are its rows."""

from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.features.featurizer import FeaturePlan
from ltr_assets.pipeline.candidate_sources.interface import FoundCandidates
from ltr_assets.pipeline.data import corpus_of, split_queries
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.schema import PAIR, among


class TableCandidates:
    def __init__(self, build: Build) -> None:
        corpus = corpus_of(build)
        assert corpus.features is not None
        self._build, self._table, self._columns = build, corpus.features, corpus.notes["feature_columns"]

    def find(self, found: Path) -> FoundCandidates:
        return FoundCandidates(source="the feature table's rows", rows=len(self._table))

    def signals(self, found: Path, split: str) -> pd.DataFrame:
        queries = split_queries(self._build)
        return self._rows_of(queries[queries["split"] == split])

    def signal_names(self, *, for_baseline: bool = False) -> list[str]:
        return list(self._columns)

    def feature_plan(self, plan: Path) -> FeaturePlan:
        return FeaturePlan(["table"])

    def feature_families(self, plan: Path) -> dict[str, str]:
        return dict.fromkeys(self._columns, "table")

    def features(self, found: Path, plan: Path, split: str, names: list[str]) -> pd.DataFrame:
        return self.signals(found, split)[[*PAIR, *names]]

    def bundle_parts(self) -> tuple[dict[str, Path], dict[str, Any]]:
        return {}, {"kind": "table", "columns": self._columns}

    def requests(self, ranker: BundleRanker, queries: pd.DataFrame) -> list[Request]:
        rows = dict(iter(self._rows_of(queries).groupby("query_id")))
        return [Request("", rows.get(query_id, [])) for query_id in queries["query_id"]]

    def scored_by(self, ranker: BundleRanker, queries: pd.DataFrame) -> pd.DataFrame:
        rows = self._rows_of(queries)
        return rows[PAIR].assign(score=ranker.score_rows(rows))

    def query_vectors(self) -> None:
        return None

    def encoder_engine(self) -> None:
        return None

    def _rows_of(self, queries: pd.DataFrame) -> pd.DataFrame:
        return self._table[among(self._table["query_id"], queries["query_id"])].reset_index(drop=True)
