"""What the page's table of queries holds: each query's whole text and both top tens."""

import gzip
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ltr_assets.report.ranking_pair import SIDES, RankingPair, number
from ltr_assets.schema import among

MOST_LISTED = 5000


def top_tens(rankings: RankingPair) -> dict[str, Any]:
    """`documents` has ids and titles. `queries` has, for each side, pairs of a place in `documents` and a grade.

    Past MOST_LISTED queries, it keeps those at both ends of the chart, which changed most.
    """
    order = rankings.change.index
    listed = order if len(order) <= MOST_LISTED else order[: MOST_LISTED // 2].append(order[-MOST_LISTED // 2 :])
    tops = {side: top[among(top["query_id"], pd.Series(listed))] for side, top in rankings.tops.items()}
    texts = rankings.texts(pd.concat([top["doc_id"] for top in tops.values()]).drop_duplicates())
    places = {doc_id: place for place, doc_id in enumerate(texts)}
    queries: dict[str, dict[str, list]] = {query_id: {side: [] for side in SIDES} for query_id in listed.tolist()}
    for side, top in tops.items():
        columns = (top.sort_values("rank")[name].tolist() for name in ("query_id", "doc_id", "relevance"))
        for query_id, doc_id, grade in zip(*columns, strict=True):
            queries[query_id][side].append([places[doc_id], number(grade)])
    return {"documents": [[doc_id, text["title"]] for doc_id, text in texts.items()], "queries": queries}


def packed(content: Mapping[str, Any]) -> bytes:
    """The table as compressed JSON, which keeps the page small enough to mail."""
    tops, columns = content["top_tens"], (content["queries"][name] for name in ("query_id", "query", *SIDES))
    rows = [[*row, tops["queries"][row[0]]] for row in zip(*columns, strict=True) if row[0] in tops["queries"]]
    table = {"names": content["names"], "top_grade": content["top_grade"], "documents": tops["documents"], "rows": rows}
    return gzip.compress(json.dumps(table, separators=(",", ":")).encode(), compresslevel=6, mtime=0)
