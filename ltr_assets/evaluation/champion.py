"""A new model against the live one, on current test queries that neither trained on."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.evaluation.comparison import paired
from ltr_assets.evaluation.overlap import is_new_to
from ltr_assets.index.collection import Collection
from ltr_assets.index.vectors import VectorIndex, unit_length
from ltr_assets.metrics import JudgedRun
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.schema import PAIR, Corpus, among

MOST_QUERIES = 5000
_VECTORS_COMPARED = 1000
_SAME_VECTOR = 0.99


def challenge(
    live: Path,
    challenger: Bundle,
    corpus: Corpus,
    vectors: np.ndarray | None,
    scores: pd.DataFrame,
    ndcg: pd.Series,
    settings: Settings,
) -> dict[str, Any]:
    """`scores` and `ndcg` are the challenger's, on test. Where nothing can be compared, `note` says why.

    `vectors` are the challenger's for all queries; they spare a champion with the same encoder from making them again.
    """
    try:
        champion = BundleRanker(live)
        if _has_other_vectors(champion.bundle, corpus):
            return not_compared(
                "The documents' vectors come from another model than the live one's. Once this model is live, "
                "callers must send the new kind of query vector. The live model cannot use them"
            )
        queries = corpus.queries[among(corpus.queries["query_id"], ndcg.index)]
        queries = queries[is_new_to(champion.bundle, corpus, queries) & is_new_to(challenger, corpus, queries)]
        if len(queries) < settings.gate.min_test_queries:
            return not_compared(f"Only {len(queries)} of the test queries are new to both this model and the live one")
        queries = queries.head(MOST_QUERIES)
        arguments = query_arguments(corpus, queries)
        if encoder := _encoder_of(champion.bundle):
            is_same = encoder == _encoder_of(challenger)
            arguments["vectors"] = vectors[queries.index] if vectors is not None and is_same else None
        run = _champion_run(champion, corpus, queries, scores, arguments)
    except InputError as error:
        return not_compared(f"The live model cannot rank the current test queries ({error})")
    judged = JudgedRun(
        run, corpus.judgments[among(corpus.judgments["query_id"], queries["query_id"])], gain=settings.labels.gain
    )
    return {"comparison": paired(judged.ndcg(run["score"]), ndcg[judged.query_ids], settings), "note": None}


def not_compared(reason: str) -> dict[str, Any]:
    return {"comparison": None, "note": f"{reason}, so the gate alone decides."}


def query_arguments(corpus: Corpus, queries: pd.DataFrame) -> dict[str, Any]:
    """What `rank_many` needs, besides the text, to see these rows of the queries table as training did."""
    return {
        "dates": queries.get("date"),
        "vectors": None if corpus.query_vectors is None else corpus.query_vectors[queries.index],
    }


def _encoder_of(bundle: Bundle) -> dict[str, str]:
    return {name: checksum for name, checksum in bundle.about["files"].items() if name.startswith("encoder/")}


def _has_other_vectors(champion: Bundle, corpus: Corpus) -> bool:
    """Whether most documents that the champion knows have been given a vector unlike the one it holds."""
    if corpus.document_vectors is None or champion.about["kind"] != "text" or _encoder_of(champion):
        return False
    old_rows = pd.Index(Collection(champion.folder / "index").ids, dtype="str").get_indexer(corpus.documents["doc_id"])
    rows = np.flatnonzero(old_rows >= 0)
    rows = rows[:: 1 + len(rows) // _VECTORS_COMPARED]
    old = VectorIndex(champion.folder / "vectors").vectors[old_rows[rows]]
    new = unit_length(corpus.document_vectors[rows])
    return old.shape != new.shape or bool(len(rows) and np.median(np.vecdot(old, new)) < _SAME_VECTOR)


def _champion_run(
    champion: BundleRanker, corpus: Corpus, queries: pd.DataFrame, scores: pd.DataFrame, arguments: dict[str, Any]
) -> pd.DataFrame:
    if corpus.features is not None:
        rows = corpus.features[among(corpus.features["query_id"], queries["query_id"])]
        return rows[PAIR].assign(score=champion.score_rows(rows))
    candidates = None
    if corpus.candidates is not None:
        given = scores[among(scores["query_id"], queries["query_id"])]
        new = _unknown_documents(champion, corpus, given["doc_id"].unique().tolist())
        lists = given.groupby("query_id")["doc_id"].agg(list)
        candidates = [
            [new.get(doc_id, doc_id) for doc_id in lists.get(query_id, [])] for query_id in queries["query_id"]
        ]
    rankings = champion.rank_many(queries["query"], candidates, 10, **arguments)
    rows = [
        {"query_id": q, **result}
        for q, results in zip(queries["query_id"], rankings, strict=True)
        for result in results
    ]
    return pd.DataFrame(rows, columns=[*PAIR, "score"])


def _unknown_documents(champion: BundleRanker, corpus: Corpus, doc_ids: list[str]) -> dict[str, dict[str, Any]]:
    unknown = pd.Index(list(set(doc_ids) - champion.documents(doc_ids).keys()), dtype="str")
    rows = np.flatnonzero(among(corpus.documents["doc_id"], unknown))
    documents = corpus.documents.iloc[rows]
    if corpus.document_vectors is not None:
        documents = documents.assign(vector=list(corpus.document_vectors[rows]))
    return {document["doc_id"]: document for document in documents.to_dict("records")}
