"""Which features move results, from their contributions to each score (SHAP values, for trees)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.report.ranking_pair import RankingPair, number
from ltr_assets.schema import PAIR

Explain = Callable[[pd.DataFrame], tuple[pd.DataFrame, np.ndarray]]
"""Takes query-document pairs, and gives their feature values and each feature's contribution to each score."""

SAMPLED_QUERIES = 30  # contributions cost far more than scores do
_REASONS = 3


class Contributions:
    """Contributions for both top tens of the `opened` queries, which the page shows, and of a sample of all queries.

    The query's mean is subtracted from each, because what all of its results share cannot change their order.
    """

    def __init__(self, rankings: RankingPair, opened: list[str], explain: Explain) -> None:
        ids = rankings.ndcg.index
        self._sample = ids[np.linspace(0, len(ids) - 1, min(len(ids), SAMPLED_QUERIES)).astype(int)]
        pairs = rankings.pool.loc[rankings.pool["query_id"].isin([*opened, *self._sample]), PAIR]
        values, parts = explain(pairs)
        self._values = values.set_axis(pd.MultiIndex.from_frame(pairs))
        self._parts = _centred(pd.DataFrame(parts, self._values.index, values.columns))
        self._rows = {pair: row for row, pair in enumerate(self._values.index)}
        self._arrays = self._values.to_numpy(), self._parts.to_numpy()

    def reasons(self, query_id: str, doc_id: str) -> list[dict[str, Any]]:
        """The features that did most to set this result apart from the query's others."""
        values, parts = (array[self._rows[query_id, doc_id]] for array in self._arrays)
        return [
            {"feature": self._parts.columns[n], "value": number(values[n], 6), "contribution": number(parts[n])}
            for n in np.argsort(-np.abs(parts), kind="stable")[:_REASONS]
            if abs(parts[n]) > 1e-9
        ]

    def overall(self, families: Mapping[str, str]) -> dict[str, Any]:
        """Each feature's and family's share of all contributions. `trend` correlates value and contribution."""
        sampled = self._parts.index.isin(self._sample, level="query_id")
        parts, values = self._parts[sampled], _centred(self._values[sampled].astype(float))
        sizes = parts.abs().sum()
        shares = (sizes[sizes > 1e-9] / sizes.sum()).sort_values(ascending=False)
        trends = (values * parts).sum() / np.sqrt((values**2).sum() * (parts**2).sum())
        by_family = shares.groupby(dict(families)).sum().sort_values(ascending=False)
        return {
            "queries": len(self._sample),
            "features": [
                {"name": name, "family": families[name], "share": number(share), "trend": number(trends[name], 2)}
                for name, share in shares.items()
            ],
            "families": [{"name": name, "share": number(share)} for name, share in by_family.items()],
            "unused": [name for name in families if name not in shares],
        }


def _centred(table: pd.DataFrame) -> pd.DataFrame:
    return table - table.groupby(level="query_id").transform("mean")
