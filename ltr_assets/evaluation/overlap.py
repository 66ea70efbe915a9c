"""What test queries share with those that a model learned from."""

import numpy as np
import pandas as pd

from ltr_assets.ranker.bundle import Bundle
from ltr_assets.schema import Corpus, among, query_words


def learned_until(corpus: Corpus, queries: pd.DataFrame) -> str | None:
    """The time of the last training or validation search, where it is known. `queries` has the `split` column."""
    if period := corpus.notes.get("clicks", {}).get("learned_until"):
        return period
    dates = queries["date"][queries["split"] != "test"].dropna() if "date" in queries else pd.Series()
    return dates.max().isoformat() if len(dates) else None


def is_new_to(bundle: Bundle, corpus: Corpus, test_queries: pd.DataFrame) -> np.ndarray:
    """Whether a query has other words than all that the bundle learned from, or was asked again after them."""
    seen = set(map(query_words, bundle.trained_queries))
    is_new = np.array([query_words(text) not in seen for text in test_queries["query"]], bool)
    asked = test_queries.get("date")
    if asked is not None and (until := bundle.about.get("learned_until")):
        is_later = np.asarray(pd.to_datetime(asked) > pd.Timestamp(until))
        # A log's trained queries are only a sample, so time alone tells.
        return is_later if corpus.notes.get("clicks", {}).get("by_time") else is_new | is_later
    return is_new


def copied_queries(corpus: Corpus, queries: pd.DataFrame) -> pd.Series:
    """Ids of the test queries with the very words and grades of a training query, which memory alone can answer.

    A query that recurs in a log is no copy: answering it from its past is the job.
    """
    if "clicks" in corpus.notes:
        return queries["query_id"][:0]
    judgments = corpus.judgments
    words, is_test = queries["query"].map(query_words).astype("str"), queries["split"] == "test"
    shared = among(words, words[is_test]) & among(words, words[~is_test])
    rows = judgments[among(judgments["query_id"], queries["query_id"][shared])]
    grades = pd.util.hash_pandas_object(rows[["doc_id", "relevance"]], index=False).groupby(rows["query_id"]).sum()
    content = pd.MultiIndex.from_arrays([words[shared], grades[queries["query_id"][shared]]])
    is_copy = content[is_test[shared]].isin(content[~is_test[shared]])
    return queries["query_id"][shared & is_test][is_copy]
