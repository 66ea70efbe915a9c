"""Checks across tables: ids that match nothing, and queries with no judgment or no relevant document."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import Corpus, among
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import refuse_long_lists

# Past this share, ids that match nothing mean the wrong file or a changed spelling, not a few deleted rows.
MAX_UNMATCHED = 0.5


def respelled(rows: pd.DataFrame, table: pd.DataFrame, key: str, reading: Reading, *, zeros: bool) -> pd.DataFrame:
    """The rows, where an id that matches nothing as typed takes the spelling in `table` of the same number.

    pandas writes 10 as `10.0`. With `zeros`, `7` also matches `007`, as a spreadsheet saves it.
    """
    if not (zeros or any(ids.str.endswith(".0").any() for ids in (rows[key], table[key]))):
        return rows
    strays = rows[key][~among(rows[key], table[key])].dropna().drop_duplicates()
    known = table[key].dropna().drop_duplicates()
    number = r"^0*(\d+)(?:\.0+)?$" if zeros else r"^(\d+)\.0+$"
    stray_forms, known_forms = (ids.str.replace(number, r"\1", regex=True) for ids in (strays, known))
    found = stray_forms.map(known.set_axis(known_forms)[~known_forms.duplicated(keep=False).to_numpy()])
    if (has_match := found.notna()).any():
        problem = f"{key} is spelled like {found.dropna().iloc[0]!r} in {reading.file(table.index[0]).name}"
        reading.warn("ids_match", strays[has_match], problem, "The two spellings are matched.")
        matches = rows[key].map(found.set_axis(strays)).astype("str")
        return rows.assign(**{key: matches.where(matches.notna(), rows[key].array)})
    return rows


def reconcile(corpus: Corpus, reading: Reading) -> Corpus:
    """The corpus with only the queries that are judged, and only the rows that belong to them."""
    documents, queries, judgments = corpus.documents, corpus.queries, corpus.judgments
    judgments = judgments[matched(judgments, queries, "query_id", "The judgment is left out.", reading)]
    matched(judgments, documents, "doc_id", "It still counts towards the ideal ranking.", reading)
    judged = among(queries["query_id"], judgments["query_id"])
    reading.warn("queries_usable", queries["query_id"][~judged], "a query has no judgment", "It is left out.")

    if (listed := corpus.listed_pairs) is not None and (len(listed) or corpus.clicks is None):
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
        listed = listed.reset_index(drop=True)
        corpus = replace(corpus, candidates=listed) if corpus.features is None else replace(corpus, features=listed)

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
    """Which `rows` have a `key` that is in `table`. A few that do not are a warning, and most are an error."""
    known = among(rows[key], table[key])
    if len(table) and not known.all():
        problem = f"{key} matches nothing in {reading.file(table.index[0]).name}"
        # A sample of the queries leaves most judgments over, and harms nothing.
        is_sample = key == "query_id" and among(table[key], rows[key]).mean() > MAX_UNMATCHED
        if (~known).mean() > MAX_UNMATCHED and not is_sample:
            remedy = f"Ids there look like {table[key].iloc[0]!r} and are compared as text: spell both alike."
            remedy += " If that file is a sample, keep only the rows that belong to it." * bool(known.any())
            reading.error("ids_match", rows[key][~known], problem, remedy)
        else:
            reading.warn("ids_match", rows[key][~known], problem, outcome)
    return known
