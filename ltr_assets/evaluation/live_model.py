"""A new model against the live one, on current test queries that neither trained on."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from ltr_assets.catalogue.snapshots import are_alike
from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.evaluation.comparison import paired
from ltr_assets.evaluation.overlap import is_new_to
from ltr_assets.metrics import JudgedRun
from ltr_assets.ranker.bundle import CLICKS, Bundle
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.ranker.text_source import TextSource
from ltr_assets.schema import Corpus, among

MOST_QUERIES = 5000


def against_live(
    open_live: Callable[..., BundleRanker],
    new: Bundle,
    corpus: Corpus,
    ndcg: pd.Series,
    scored_by: Callable[[BundleRanker, pd.DataFrame], pd.DataFrame],
    settings: Settings,
) -> dict[str, Any]:
    """`ndcg` is the new model's, for each test query. Where nothing can be compared, `note` says why.

    `other_vectors` is true if callers would have to change the query vectors that they send.
    """
    other_vectors = False
    try:
        # The live trees read the new model's clicks, which end where the test period begins. Their own may not.
        live = open_live(clicks=new.folder / CLICKS if (new.folder / CLICKS).is_dir() else None)
        if _has_other_vectors(live, corpus):
            return not_compared("The live model cannot use the vectors of another embedding model", other_vectors=True)
        both_text = live.bundle.about["kind"] == new.about["kind"] == "text"
        other_vectors = both_text and live.bundle.has_encoder != new.has_encoder
        queries = corpus.queries[among(corpus.queries["query_id"], ndcg.index)]
        queries = queries[is_new_to(live.bundle, corpus, queries) & is_new_to(new, corpus, queries)]
        if len(queries) < settings.gate.min_test_queries:
            reason = f"Only {len(queries)} of the test queries are new to both this model and the live one"
            return not_compared(reason, other_vectors=other_vectors)
        queries = queries.head(MOST_QUERIES)
        run = scored_by(live, queries)
    except InputError as error:
        return not_compared(
            f"The live model cannot rank the current test queries ({error})", other_vectors=other_vectors
        )
    judgments = corpus.judgments[among(corpus.judgments["query_id"], queries["query_id"])]
    judged = JudgedRun(run, judgments, gain=settings.labels.gain)
    comparison = paired(judged.ndcg(run["score"]), ndcg[judged.query_ids], settings)
    return {"comparison": comparison, "note": None, "other_vectors": other_vectors}


def not_compared(reason: str, *, other_vectors: bool = False) -> dict[str, Any]:
    return {"comparison": None, "note": f"{reason}, so the gate alone decides.", "other_vectors": other_vectors}


def _has_other_vectors(live: BundleRanker, corpus: Corpus) -> bool:
    """Whether most documents that the live model knows have been given a vector unlike the one that it holds."""
    if corpus.document_vectors is None or not isinstance(live.source, TextSource) or live.source.encoder:
        return False
    old_rows = live.source.stored.rows_of(corpus.documents["doc_id"].tolist())
    return not are_alike(live.source.stored, old_rows, corpus.document_vectors)
