"""The stages that index text. They depend on the documents' content, so new judgments redo none of it."""

from pathlib import Path

import numpy as np

from ltr_assets.catalogue.catalogue import index_words
from ltr_assets.catalogue.layout import Layout, main_field
from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.vectors.search import VectorIndex
from ltr_assets.index.words.analyzer import ENGLISH
from ltr_assets.normalise import unit_length
from ltr_assets.pipeline.data import corpus_of, raw_corpus, without_text
from ltr_assets.pipeline.encoding import encode, loaded_encoder, prepare_own_encoder
from ltr_assets.pipeline.stage import Build, Result, Table, stage
from ltr_assets.store.fingerprints import model_fingerprint


class LexicalIndex(Result):
    bm25: str
    language: str
    fields: Table


class DocumentVectors(Result):
    newly_encoded: int


class Embeddings(Result):
    model: str | None
    engine: str
    dimension: int
    texts: int
    newly_encoded: int


def _documents(build: Build) -> str:
    return build.result(raw_corpus).documents_digest


def without_encoder(build: Build) -> str | None:
    return without_text(build) or ("the vectors are supplied" if build.result(raw_corpus).has_vectors else None)


@stage(raw_corpus.only(_documents), settings=("text",), skip=without_text)
def lexical_index(build: Build, folder: Path) -> LexicalIndex:
    """BM25 over title and text, and over every further text field."""
    documents, settings = corpus_of(build).documents, build.settings.text
    layout = Layout.fit(documents, settings)
    fields = [
        {"field": name, "columns": " + ".join(layout.fields[name].columns), "terms": len(index.vocabulary)}
        for name, index in index_words(documents, layout, folder, settings).items()
    ]
    return LexicalIndex(bm25=settings.bm25, language=layout.analyzer.language, fields=fields)


@stage(
    raw_corpus.only(without_encoder),
    settings=("encoder",),
    inputs=lambda build: model_fingerprint(build.dataset, build.settings.encoder.model),
    skip=without_encoder,
)
def encoder(build: Build, folder: Path) -> Result:
    """The embedding model, ready to run offline."""
    prepare_own_encoder(build, folder)
    return Result()


@stage(raw_corpus.only(_documents), encoder, settings=("retrieval.approximate_above",), skip=without_text)
def document_vectors(build: Build, folder: Path) -> DocumentVectors:
    """The documents' vectors and their index."""
    corpus, encoded = corpus_of(build), 0
    if corpus.document_vectors is None:
        texts = main_field(corpus.documents).texts(corpus.documents)
        vectors, encoded = encode(build, build.folder(encoder), texts, "document")
    else:
        vectors = unit_length(corpus.document_vectors)
    VectorIndex.build(vectors, folder, build.settings.retrieval)
    return DocumentVectors(newly_encoded=encoded)


@stage(raw_corpus, document_vectors, lexical_index, skip=without_text)
def embeddings(build: Build, folder: Path) -> Embeddings:
    """A vector for each document and query. They are cached by model and text, so nothing is encoded twice."""
    corpus, encoded = corpus_of(build), 0
    if corpus.query_vectors is None:
        vectors, encoded = encode_queries(build, corpus.queries["query"].tolist())
        model, engine = build.settings.encoder.model, loaded_encoder(build.folder(encoder)).engine
    else:
        vectors, model, engine = unit_length(corpus.query_vectors), None, "supplied vectors"
    np.save(folder / "query_vectors.npy", vectors)
    if document_vectors.name in build.made:
        encoded += build.result(document_vectors).newly_encoded
    texts = len(corpus.documents) + len(corpus.queries)
    return Embeddings(model=model, engine=engine, dimension=vectors.shape[1], texts=texts, newly_encoded=encoded)


def encode_queries(build: Build, queries: list[str]) -> tuple[np.ndarray, int]:
    """As `encode`, with typing errors corrected as they are in serving."""
    analyzer = Layout.load(build.folder(lexical_index)).analyzer
    return encode(build, build.folder(encoder), list(map(analyzer.corrected, queries)), "query")


def language_warnings(build: Build) -> list[str]:
    """The default encoder knows English alone, so in another language the baseline's cosine is weak."""
    if without_encoder(build) or build.settings.encoder.model != EncoderSettings().model:
        return []
    if (language := build.result(lexical_index).language) in (*ENGLISH, "none"):
        return []
    return [
        f"The documents are read as {language} (text.language), but the encoder knows only English, which weakens the "
        "baseline and the model. Set encoder.model to one such as "
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
    ]


def query_vectors(build: Build) -> np.ndarray:
    """Row for row with the queries table."""
    return np.load(build.folder(embeddings) / "query_vectors.npy")
