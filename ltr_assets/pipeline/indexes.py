"""The stages that index text. They depend on the documents' content, so new judgments redo none of it."""

from pathlib import Path

import numpy as np

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.analyzer import ENGLISH
from ltr_assets.index.collection import Collection, main_field
from ltr_assets.index.vectors import VectorIndex, unit_length
from ltr_assets.pipeline.data import has_text, raw_corpus
from ltr_assets.pipeline.encoding import encode, loaded_encoder, prepare_own_encoder
from ltr_assets.pipeline.stage import Build, Facts, stage
from ltr_assets.store.fingerprints import model_fingerprint

SKIPPED: Facts = {"skipped": "a ready feature table has no text"}


def _documents(build: Build) -> object:
    return build.facts(raw_corpus)["_documents"], has_text(build)


def needs_encoder(build: Build) -> bool:
    return has_text(build) and not build.facts(raw_corpus)["_has_vectors"]


@stage(raw_corpus, settings=("text",), inputs=_documents)
def lexical_index(build: Build, folder: Path) -> Facts:
    """BM25 over title and text, and over every further text field."""
    if not has_text(build):
        return SKIPPED
    collection = Collection.build(build.corpus.documents, folder, build.settings.text)
    fields = [
        {"field": name, "columns": " + ".join(field.columns), "terms": len(collection.indexes[name].vocabulary)}
        for name, field in collection.fields.items()
    ]
    return {"bm25": build.settings.text.bm25, "language": collection.analyzer.language, "fields": fields}


@stage(
    raw_corpus,
    settings=("encoder",),
    inputs=lambda build: (needs_encoder(build), model_fingerprint(build.dataset, build.settings.encoder.model)),
)
def encoder(build: Build, folder: Path) -> Facts:
    """The embedding model, ready to run offline."""
    if needs_encoder(build):
        prepare_own_encoder(build, folder)
    return {}


@stage(encoder, settings=("retrieval.approximate_above",), inputs=lambda build: (_documents(build), build.key(encoder)))
def document_vectors(build: Build, folder: Path) -> Facts:
    """The documents' vectors and their index."""
    if not has_text(build):
        return SKIPPED
    corpus, encoded = build.corpus, 0
    if corpus.document_vectors is None:
        texts = main_field(corpus.documents).texts(corpus.documents)
        vectors, encoded = encode(build, build.folder(encoder), texts, "document")
    else:
        vectors = unit_length(corpus.document_vectors)
    VectorIndex.build(vectors, folder, build.settings.retrieval)
    return {"encoded": encoded}


@stage(raw_corpus, document_vectors)
def embeddings(build: Build, folder: Path) -> Facts:
    """A vector for each document and query. They are cached by model and text, so nothing is encoded twice."""
    if not has_text(build):
        return SKIPPED
    corpus, encoded = build.corpus, 0
    if corpus.query_vectors is None:
        vectors, encoded = encode(build, build.folder(encoder), corpus.queries["query"].tolist(), "query")
        about = {"model": build.settings.encoder.model, "engine": loaded_encoder(build.folder(encoder)).engine}
    else:
        vectors, about = unit_length(corpus.query_vectors), {"engine": "supplied vectors"}
    np.save(folder / "query_vectors.npy", vectors)
    if document_vectors.name in build.made:
        encoded += build.facts(document_vectors)["encoded"]
    texts = len(corpus.documents) + len(corpus.queries)
    return about | {"dimension": vectors.shape[1], "texts": texts, "newly_encoded": encoded}


def language_warnings(build: Build) -> list[str]:
    """The default encoder knows English alone, so in another language the baseline's cosine is weak."""
    language = build.facts(lexical_index).get("language", "none")
    has_default = needs_encoder(build) and build.settings.encoder.model == EncoderSettings().model
    if not has_default or language in (*ENGLISH, "none"):
        return []
    return [
        f"The documents are read as {language} (text.language), but the encoder knows only English, which weakens the "
        "baseline and the model. Set encoder.model to one such as "
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
    ]


def query_vectors(build: Build) -> np.ndarray:
    """Row for row with the queries table."""
    return np.load(build.folder(embeddings) / "query_vectors.npy")
