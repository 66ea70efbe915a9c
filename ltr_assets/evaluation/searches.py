"""Searches that test queries do not cover, asked of the reloaded bundle: titles, training queries, must-pass ones."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.evaluation.comparison import paired
from ltr_assets.evaluation.title_queries import DAMAGED, EXACT, headings, title_queries
from ltr_assets.metrics import JudgedRun, ranked
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.retrieval.hybrid import OWN, UNRANKED
from ltr_assets.schema import PAIR, Corpus, among, normalise_query

Requests = Callable[[pd.DataFrame], list[Request]]
Each = Callable[..., Iterable[Any]]
"""`BundleRanker.each`, or a quicker way to the same answers."""

SIDES = ["baseline", "model"]
# A model that is level with the baseline after the first few is asked no more. Only one in doubt gets them all.
_FIRST_TITLE_QUERIES, _MOST_TITLES = 100, 200
_FIRST_TRAINING_QUERIES, _MOST_TRAINING_QUERIES = 30, 200
_EXAMPLES = 3


def both_scores(
    ranker: BundleRanker, requests: Sequence[Request], query_ids: Sequence[Any], each: Each = BundleRanker.each
) -> pd.DataFrame:
    """`query_id`, `doc_id`, and the scores of `baseline` and `model`, for every candidate of each request."""
    parts: list[dict[str, Any]] = [dict.fromkeys([*PAIR, *SIDES], np.empty(0))]
    for query_id, part in zip(query_ids, each(ranker, _scores_of, requests), strict=True):
        parts.append(part | {"query_id": np.full(len(part["doc_id"]), str(query_id), object)})
    table = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    return table.astype(dict.fromkeys(PAIR, "str"))


def _scores_of(ranker: BundleRanker, request: Request) -> dict[str, np.ndarray]:
    event, matrix = ranker.features(request)
    signals = dict(zip(ranker.feature_names, matrix.T, strict=True)) | {OWN: event.candidates.own}
    baseline = ranker.baseline.scores(signals, np.array([len(matrix)]))
    return {"doc_id": event.candidates.ids, "baseline": baseline, "model": ranker.scores(event, matrix)}


def title_searches(
    ranker: BundleRanker, corpus: Corpus, requests: Requests, settings: Settings, each: Each
) -> dict[str, Any] | None:
    """How often each ranker puts a document first when its title is typed, exactly or damaged. None without text."""
    queries = title_queries(corpus, _MOST_TITLES, held_out=True)
    if queries.empty:
        return None
    found = titles_found(ranker, corpus, queries[:_FIRST_TITLE_QUERIES], requests, each)
    first = found.groupby("kind")[SIDES].sum()
    if (first["model"] < first["baseline"]).any():
        found = pd.concat([found, titles_found(ranker, corpus, queries[_FIRST_TITLE_QUERIES:], requests, each)])
    kinds = {kind: found[found["kind"] == kind] for kind in (EXACT, DAMAGED)}
    return {
        kind: paired(rows["baseline"], rows["model"], settings)
        | {"lost": rows["query"][rows["model"] < rows["baseline"]].head(_EXAMPLES).tolist()}
        for kind, rows in kinds.items()
    }


def titles_found(
    ranker: BundleRanker, corpus: Corpus, queries: pd.DataFrame, requests: Requests, each: Each = BundleRanker.each
) -> pd.DataFrame:
    """The rows of `title_queries`, with 1 under `baseline` and `model` where that ranker's first result is right.

    Another document is right too if it has the same title. For a damaged query, so is one whose title has every word
    of the query: the missing word may have been all that told the two apart.
    """
    scores, texts = both_scores(ranker, requests(queries), queries.index, each), headings(corpus.documents)
    text_of, found = texts.set_axis(corpus.documents["doc_id"]), {}

    def is_right(text: str, query: str, kind: str, row: int) -> bool:
        title = normalise_query(text)
        has_all = kind == DAMAGED and set(normalise_query(query).split()) <= set(title.split())
        return has_all or title == normalise_query(texts.iloc[row])

    for side in SIDES:
        first = ranked(scores, score=side).query("rank == 1").set_index("query_id")["doc_id"]
        shown = text_of.reindex(first.reindex(queries.index.astype("str"))).fillna("")
        found[side] = list(map(is_right, shown, queries["query"], queries["kind"], queries["row"]))
    return queries.assign(**found).astype(dict.fromkeys(SIDES, float))


def recurring_searches(
    ranker: BundleRanker, corpus: Corpus, requests: Requests, settings: Settings
) -> dict[str, Any] | None:
    """NDCG@10 on queries that the model learned from, asked as a caller would ask them again."""
    trained = ranker.bundle.trained_queries
    queries = corpus.queries.sample(min(len(corpus.queries), 10 * _MOST_TRAINING_QUERIES), random_state=1)
    queries = queries[[normalise_query(text) in trained for text in queries["query"]]][:_MOST_TRAINING_QUERIES]

    def compared(asked: pd.DataFrame) -> dict[str, Any]:
        scores = both_scores(ranker, requests(asked), asked["query_id"].tolist())
        judgments = corpus.judgments[among(corpus.judgments["query_id"], asked["query_id"])]
        judged = JudgedRun(scores, judgments, gain=settings.labels.gain)
        return paired(judged.ndcg(scores["baseline"]), judged.ndcg(scores["model"]), settings)

    if queries.empty:
        return None
    first = compared(queries[:_FIRST_TRAINING_QUERIES])
    return first if first["model"] >= first["baseline"] else compared(queries)


def must_pass_searches(ranker: BundleRanker, corpus: Corpus, requests: Requests) -> list[dict[str, Any]]:
    """Each row of the must-pass table with the document's rank under both rankers; None where it is not found."""
    if not corpus.notes.get("must_pass"):
        return []
    rows, queries = pd.DataFrame(corpus.notes["must_pass"]).astype({"query_id": "str"}), corpus.queries
    known = queries[among(queries["query_id"], rows["query_id"].dropna())]
    request_of = dict(zip(known["query_id"], requests(known), strict=True))
    results = []
    for (text, query_id), wanted in rows.groupby(["query", "query_id"], sort=False, dropna=False):
        scores = both_scores(ranker, [request_of.get(query_id, Request(str(text)))], [text])
        runs = {"baseline": scores[scores["baseline"] > UNRANKED], "model": scores}
        ranks = {side: ranked(run, score=side).set_index("doc_id")["rank"].to_dict() for side, run in runs.items()}
        for doc_id, worst in zip(wanted["doc_id"], wanted["worst_rank"].tolist(), strict=True):
            places = {side: ranks[side].get(doc_id) for side in SIDES}
            passed = places["model"] is not None and places["model"] <= worst
            results.append({"query": text, "doc_id": doc_id, "worst_rank": worst, **places, "passed": passed})
    return results
