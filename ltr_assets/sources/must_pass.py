"""The must-pass table: queries, each with a document and the worst rank that the gate allows it."""

import json
from typing import Any

import pandas as pd

from ltr_assets.schema import Corpus, among, query_identity
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import with_ids
from ltr_assets.sources.values import as_numbers, as_text


def must_pass_rows(frame: pd.DataFrame, corpus: Corpus, reading: Reading) -> list[dict[str, Any]]:
    """A row whose query the data set has gets that query's id, and is asked with its candidates, date and vector."""
    ranks, remedy = as_numbers(frame["worst_rank"], reading), "Write a whole number; 1 is the first result."
    is_rank = (ranks >= 1) & (ranks <= 1e6) & (ranks % 1 == 0)
    reading.error("values_valid", as_text(frame["worst_rank"]).fillna("")[~is_rank], "worst_rank is no rank", remedy)
    rows = with_ids(frame[["query", "doc_id"]].assign(worst_rank=ranks)[is_rank], ["query", "doc_id"], reading)
    queries = corpus.queries.sort_values("date", na_position="first") if "date" in corpus.queries else corpus.queries
    id_of = dict(zip(map(query_identity, queries["query"]), queries["query_id"], strict=True))
    rows = rows.assign(query_id=rows["query"].map(lambda text: id_of.get(query_identity(text))).astype("str"))
    if corpus.features is not None or corpus.query_vectors is not None:
        lacks = "feature rows" if corpus.features is not None else "vector"
        problem = f"a must-pass query is not among the queries, so it has no {lacks}"
        reading.error("ids_match", rows["query"][rows["query_id"].isna()], problem, "Add it there, with a judgment.")
    unknown = rows["doc_id"][~among(rows["doc_id"], corpus.documents["doc_id"])]
    reading.warn("ids_match", unknown, "a must-pass document is unknown", "No model can pass until it is corrected.")
    return json.loads(rows.astype({"worst_rank": int}).to_json(orient="records"))
