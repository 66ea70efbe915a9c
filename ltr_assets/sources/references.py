"""The tables against each other: ids that match nothing, and queries with nothing to learn from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import Corpus, among
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import refuse_long_lists

# Past this share, ids that match nothing mean the wrong file or a changed spelling, not a few deleted rows.
MAX_UNMATCHED = 0.5


def reconcile(corpus: Corpus, reading: Reading) -> Corpus:
    """The corpus with only the queries that are judged, and only the rows that belong to them."""
    documents, queries, judgments = corpus.documents, corpus.queries, corpus.judgments
    judgments = judgments[matched(judgments, queries, "query_id", "The judgment is left out.", reading)]
    matched(judgments, documents, "doc_id", "It still counts towards the ideal ranking.", reading)
    judged = among(queries["query_id"], judgments["query_id"])
    reading.warn("queries_usable", queries["query_id"][~judged], "a query has no judgment", "It is left out.")

    name = "candidates" if corpus.features is None else "features"
    if (listed := getattr(corpus, name)) is not None:
        stray = listed["query_id"][~among(listed["query_id"], queries["query_id"])]
        reading.warn("ids_match", stray, "a candidate's query is not known", "It is left out.")
        listed = listed[among(listed["query_id"], judgments["query_id"])]
        listed = listed[matched(listed, documents, "doc_id", "The candidate is left out.", reading)]
        refuse_long_lists(listed, reading)
        bare = queries["query_id"][judged & ~among(queries["query_id"], listed["query_id"])]
        if len(bare) > MAX_UNMATCHED * judged.sum():
            remedy = "List candidates for every judged query, under the same ids; or list none, to have them retrieved."
            reading.error("ids_match", bare, "a query has no candidates", remedy)
        else:
            reading.warn("queries_usable", bare, "a query has no candidates", "It scores 0 for every ranker.")
        corpus = replace(corpus, **{name: listed.reset_index(drop=True)})

    if judgments.empty and not reading.failed:
        raise InputError(f"No query in {reading.file(queries.index[0])} has a grade yet. Judge some results first.")
    hopeless = judged & ~among(queries["query_id"], judgments["query_id"][judgments["relevance"] > 0])
    if hopeless.sum() == judged.sum() and judgments["relevance"].notna().all():
        reading.error("queries_usable", judgments["relevance"], "no grade is above 0", "Grade relevant ones from 1.")
    else:
        outcome = "It scores 0 for every ranker."
        reading.warn("queries_usable", queries["query_id"][hopeless], "a query has nothing relevant", outcome)
    return replace(
        corpus,
        documents=documents.reset_index(drop=True),
        queries=queries[judged].reset_index(drop=True),
        judgments=judgments.reset_index(drop=True),
        query_vectors=None if corpus.query_vectors is None else corpus.query_vectors[judged],
    )


def matched(rows: pd.DataFrame, table: pd.DataFrame, key: str, outcome: str, reading: Reading) -> np.ndarray:
    known = among(rows[key], table[key])
    if len(table) and not known.all():
        problem = f"{key} matches nothing in {reading.file(table.index[0]).name}"
        if (~known).mean() > MAX_UNMATCHED:
            remedy = f"Ids there look like {table[key].iloc[0]!r} and are compared as text: spell both alike."
            reading.error("ids_match", rows[key][~known], problem, remedy)
        else:
            reading.warn("ids_match", rows[key][~known], problem, outcome)
    return known
