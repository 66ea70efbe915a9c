"""What the later stages ask of a candidate source."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ltr_assets.features.featurizer import FeaturePlan
from ltr_assets.pipeline.stage import Result, Table
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request


class FoundCandidates(Result):
    source: str
    rows: int
    skips_documents_later_than_the_query: bool = False
    preview: Table = []  # noqa: RUF012 - pydantic copies it


class CandidateSource(Protocol):
    """`found` is the folder that `find` wrote, and `plan` the one that holds the feature plan."""

    def find(self, found: Path) -> FoundCandidates:
        """Find every query's candidates."""

    def signals(self, found: Path, split: str) -> pd.DataFrame:
        """A split's candidates, grouped by query, with the scores that baselines read."""

    def signal_names(self, *, for_baseline: bool = False) -> list[str]:
        """The score columns that `signals` may have, or those of them that the baseline may blend."""

    def feature_plan(self, plan: Path) -> FeaturePlan: ...

    def feature_families(self, plan: Path) -> dict[str, str]:
        """The model's features in order, each with its family."""

    def features(self, found: Path, plan: Path, split: str, names: list[str]) -> pd.DataFrame:
        """`query_id`, `doc_id` and the features, row for row with `signals`."""

    def bundle_parts(self) -> tuple[dict[str, Path], dict[str, Any]]:
        """The folders and the manifest's entries from which a ranker makes its own candidate source."""

    def requests(self, ranker: BundleRanker, queries: pd.DataFrame) -> list[Request]:
        """These rows of the queries table as a caller would send them to `ranker`."""

    def scored_by(self, ranker: BundleRanker, queries: pd.DataFrame) -> pd.DataFrame:
        """`query_id`, `doc_id` and the ranker's `score`, for at least the top 10 of each query."""

    def query_vectors(self) -> np.ndarray | None:
        """Row for row with the queries table."""

    def encoder_engine(self) -> str | None: ...
