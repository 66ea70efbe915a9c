"""Whether a query's date matters, as the training data shows."""

from dataclasses import dataclass

import pandas as pd

_STRAY_SHARE = 0.01


@dataclass(frozen=True)
class Timeline:
    """`uses_query_date`: documents kept appearing while queries came in, so age differs from recency.

    `hides_future`: relevant documents are not later than their query. Retrieval then skips later documents, for
    the baseline too; otherwise a model would be credited with dropping results that did not exist yet.
    """

    uses_query_date: bool = False
    hides_future: bool = False


def read_timeline(documents: pd.DataFrame, queries: pd.DataFrame, judgments: pd.DataFrame) -> Timeline:
    if "date" not in documents or "date" not in queries:
        return Timeline()
    training = queries[queries["split"] == "train"]
    first_day = training["date"].dt.normalize().min()
    if not (documents["date"].dt.normalize() > first_day).mean() > _STRAY_SHARE:
        return Timeline()
    pairs = (
        judgments[judgments["relevance"] > 0]
        .merge(training[["query_id", "date"]], on="query_id")
        .merge(documents[["doc_id", "date"]], on="doc_id", suffixes=("_query", "_document"))
    )
    later = pairs["date_document"].dt.normalize() > pairs["date_query"].dt.normalize()
    return Timeline(uses_query_date=True, hides_future=bool(later.mean() <= _STRAY_SHARE))
