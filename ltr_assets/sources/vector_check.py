"""Refuses supplied vectors that belong to other rows. They would weaken the baseline and inflate the gain."""

from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.normalise import unit_length
from ltr_assets.schema import Corpus, Finding, among, normalise_query
from ltr_assets.sources.reading import Reading

_LEAST_PAIRS, _MOST_PAIRS = 20, 2000
_OTHER_DOCUMENTS = 50
_LEAST_SHARE_NEARER = 0.6
_QUERIES_MATCHED, _DOCUMENTS_MATCHED, _CHARACTERS_MATCHED = 200, 2000, 500


def refuse_unrelated(corpus: Corpus, folder: Path, reading: Reading) -> None:
    """Vectors pass if they bring a query near its relevant documents, or else near documents that have its words."""
    if corpus.document_vectors is None or corpus.query_vectors is None:
        return
    relevant = corpus.judgments[corpus.judgments["relevance"] > 0]
    relevant = relevant[among(relevant["doc_id"], corpus.documents["doc_id"])]
    if len(relevant) < _LEAST_PAIRS:
        return
    relevant = relevant.sample(min(len(relevant), _MOST_PAIRS), random_state=0)
    queries = pd.Index(corpus.queries["query_id"]).get_indexer(relevant["query_id"])
    documents = pd.Index(corpus.documents["doc_id"]).get_indexer(relevant["doc_id"])
    share = _share_nearer(corpus, queries, documents)
    if share < _LEAST_SHARE_NEARER and _share_nearer(corpus, *_pairs_by_words(corpus)) < _LEAST_SHARE_NEARER:
        message = (
            f"{folder}: a query's vector is nearer to a relevant document than to any other {share:.0%} of the time, "
            "about as by chance, so the vectors do not belong to these rows. "
            "Save them in the order of their tables' rows, and make both kinds with one model."
        )
        reading.findings.append(Finding("ids_match", "error", message))


def _share_nearer(corpus: Corpus, queries: np.ndarray, documents: np.ndarray) -> float:
    """How often a query is nearer to the document of its pair than to one taken at random."""
    assert corpus.query_vectors is not None and corpus.document_vectors is not None
    if not len(queries):
        return 0.0
    vectors, asked = corpus.document_vectors, corpus.query_vectors[queries]
    others = np.random.default_rng(0).permutation(len(vectors))[:_OTHER_DOCUMENTS]
    lead = np.vecdot(asked, unit_length(vectors[documents]))[:, None] - asked @ unit_length(vectors[others]).T
    return float(1 + np.sign(lead.round(5)).mean()) / 2


def _pairs_by_words(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Rows of some queries, and of the documents that share most words with them."""
    texts = corpus.documents.filter(["title", "text"])[:_DOCUMENTS_MATCHED].fillna("").to_numpy()
    words = [set(normalise_query(" ".join(parts)[:_CHARACTERS_MATCHED]).split()) for parts in texts]
    asked = [set(normalise_query(query).split()) for query in corpus.queries["query"][:_QUERIES_MATCHED]]
    shared = np.array([[len(query & document) for document in words] for query in asked])
    telling = np.flatnonzero(shared.max(axis=1) > shared.min(axis=1))
    return telling, shared[telling].argmax(axis=1)
