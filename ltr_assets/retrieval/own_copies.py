"""Queries that are also documents, under the same id, as in BEIR's ArguAna. Such a copy is no candidate.

The baseline would put it first every time, and a model would be credited with learning to demote it.
"""

import pandas as pd

from ltr_assets.schema import among, normalise_query

_LEAST_SHARED_WORDS = 0.8


def queries_with_own_copy(documents: pd.DataFrame, queries: pd.DataFrame, training: pd.DataFrame) -> set[str]:
    """Their ids. There are none if the `training` judgments say that the copy is what such a query looks for."""
    texts = documents.filter(["doc_id", "title", "text"])[among(documents["doc_id"], queries["query_id"])]
    pairs = queries[["query_id", "query"]].merge(texts.fillna(""), left_on="query_id", right_on="doc_id")
    copies = {
        query_id
        for query_id, query, _, *parts in pairs.itertuples(index=False)
        if any(_is_same_text(query, text) for text in (*parts, " ".join(parts)))
    }
    judged = training[training["query_id"].isin(copies)]
    wanted = judged[(judged["query_id"] == judged["doc_id"]) & (judged["relevance"] > 0)]
    return set() if len(wanted) > judged["query_id"].nunique() / 2 else copies


def _is_same_text(query: str, text: str) -> bool:
    """Ids alone would not do: where both tables count from 1, query 7 has nothing to do with document 7."""
    asked, written = (set(normalise_query(one).split()) for one in (query, text))
    return len(asked & written) >= _LEAST_SHARED_WORDS * len(asked | written)
