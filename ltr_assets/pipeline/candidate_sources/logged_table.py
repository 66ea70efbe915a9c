"""The candidates of a log without document text: the rows that it showed, or else what its history suggests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.layout import Column
from ltr_assets.event import RankingEvent
from ltr_assets.features.clicks import DOCUMENT_CLICKS, idle_features, past_clicks
from ltr_assets.features.featurizer import FeaturePlan, Featurizer
from ltr_assets.pipeline.candidate_sources.interface import FoundCandidates
from ltr_assets.pipeline.candidate_sources.table import TableCandidates
from ltr_assets.pipeline.click_history import contexts, counted_folder, history_times, visible_clicks
from ltr_assets.pipeline.data import corpus_of, split_queries
from ltr_assets.ranker.logged_table_source import SUGGESTIONS
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.schema import PAIR, SPLITS

_FAMILIES = ("compared", "clicks", "context")


class LoggedTableCandidates(TableCandidates):
    def find(self, found: Path) -> FoundCandidates:
        count = 0
        for split in SPLITS:
            queries = self._queries(split)
            parts = [
                {"query_id": np.full(len(event.candidates), query_id, object), "doc_id": event.candidates.ids}
                | past_clicks(event)
                for query_id, event in self._events(queries)
            ]
            columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}
            rows = pd.DataFrame(columns or dict.fromkeys(PAIR, np.empty(0))).astype(dict.fromkeys(PAIR, "str"))
            rows.merge(self._table, how="left", on=PAIR).to_parquet(found / f"{split}.parquet", index=False)
            count += len(rows)
        return FoundCandidates(source="the log's rows" if len(self._table) else "past clicks", rows=count)

    def signals(self, found: Path, split: str) -> pd.DataFrame:
        return pd.read_parquet(found / f"{split}.parquet")

    def signal_names(self, *, for_baseline: bool = False) -> list[str]:
        return list(self._columns) or [DOCUMENT_CLICKS]

    def feature_plan(self, plan: Path) -> FeaturePlan:
        return FeaturePlan(
            ["table", *(name for name in _FAMILIES if name not in self._build.settings.features.without)]
        )

    def feature_families(self, plan: Path) -> dict[str, str]:
        families = Featurizer(plan).families(next(self._events(self._queries("test")))[1])
        idle = idle_features(list(families), corpus_of(self._build).notes)
        return {name: family for name, family in families.items() if name not in idle}

    def features(self, found: Path, plan: Path, split: str, names: list[str]) -> pd.DataFrame:
        featurizer, pairs = Featurizer(plan), self.signals(found, split)[PAIR]
        parts = [featurizer.matrix(event, names) for _, event in self._events(self._queries(split))]
        return pairs.join(pd.DataFrame(np.concatenate([np.empty((0, len(names)), np.float32), *parts]), columns=names))

    def bundle_parts(self) -> tuple[dict[str, Path], dict[str, Any]]:
        flags = corpus_of(self._build).notes.get("flags", {})
        return {}, {"kind": "table", "columns": self._columns, "logged": {"flags": flags}}

    def requests(self, ranker: BundleRanker, queries: pd.DataFrame) -> list[Request]:
        listed = zip(super().requests(ranker, queries), queries["query"], contexts(self._build, queries), strict=True)
        return [
            Request(text, given.candidates if len(self._table) else None, context=about)
            for given, text, about in listed
        ]

    def scored_by(self, ranker: BundleRanker, queries: pd.DataFrame) -> pd.DataFrame:
        rankings = zip(queries["query_id"], map(ranker.rank, self.requests(ranker, queries)), strict=True)
        rows = [{"query_id": query_id, **result} for query_id, results in rankings for result in results]
        return pd.DataFrame(rows, columns=[*PAIR, "score"])

    def _queries(self, split: str) -> pd.DataFrame:
        queries = split_queries(self._build)
        return queries[queries["split"] == split]

    def _events(self, queries: pd.DataFrame) -> Iterator[tuple[str, RankingEvent]]:
        """One event for each query that has candidates."""
        table, folder = self._rows_of(queries), counted_folder(self._build)
        places, all_ids = table.groupby("query_id").indices, table["doc_id"].to_numpy(object)
        columns = [Column(source, name, "number", []) for name, source in self._columns.items()]
        matrix = table[list(self._columns)].to_numpy(np.float32)
        asked = zip(
            queries["query_id"], queries["query"], history_times(queries), contexts(self._build, queries), strict=True
        )
        for query_id, text, until, context in asked:
            clicks, rows = visible_clicks(folder, text, until), places.get(query_id, [])
            ids, values = all_ids[rows], matrix[rows]
            if clicks and not len(self._table):
                ids = np.array(clicks.suggestions(SUGGESTIONS), object)
                values = np.empty((len(ids), 0), np.float32)
            if len(ids):
                candidates = Candidates(ids, np.ones(len(ids), bool), columns, values)
                yield query_id, RankingEvent(Request(text, context=context), candidates, clicks=clicks)
