"""The stages that read and split a data set."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from ltr_assets.catalogue.catalogue import Catalogue, Search, index_words
from ltr_assets.catalogue.layout import MAIN, Layout, main_field, safe_names
from ltr_assets.errors import LtrError
from ltr_assets.evaluation.folds import fold_splits
from ltr_assets.files import digest, file_digest
from ltr_assets.index.vectors.search import VectorIndex
from ltr_assets.pipeline.encoding import encode, prepare_own_encoder
from ltr_assets.pipeline.stage import Build, Result, Table, stage
from ltr_assets.request import Request
from ltr_assets.retrieval.hybrid import OWN
from ltr_assets.schema import ENGINE_SCORE, PAIR, SPLITS, Corpus, Finding, among, column_kind
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.documents_alone import documents_files, read_documents
from ltr_assets.sources.inputs import unread_files
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.server_logs import is_search_log
from ltr_assets.sources.splits import assign_splits
from ltr_assets.store.fingerprints import data_fingerprints
from ltr_assets.threads import map_on_threads


class RawCorpus(Result):
    documents: int
    queries: int
    judgments: int
    candidates: int | None = None
    features: int | None = None
    columns: Table
    documents_preview: Table
    queries_preview: Table
    findings: list[Finding] = Field(repr=False)
    documents_digest: str = Field(repr=False)
    has_vectors: bool = Field(repr=False)


class Splits(Result):
    method: str
    train_queries: int
    validation_queries: int
    test_queries: int


def _source(build: Build) -> object:
    settings = build.settings
    graded_by_text = settings.synthetic.enabled and settings.synthetic.grading == "text"
    # The report names the files that are not read, so a new one must not find an old result.
    unread = [] if settings.synthetic.enabled else [path.name for path in unread_files(build.dataset.source, settings)]
    return build.data_fingerprints, unread, [settings.text, settings.encoder] if graded_by_text else None


@stage(settings=("data", "synthetic", "labels", "split", "baseline_only"), inputs=_source)
def raw_corpus(build: Build, folder: Path) -> RawCorpus:
    """The data set's tables, validated and typed."""
    source, settings = build.dataset.source, build.settings
    if settings.baseline_only and documents_files(source, settings):
        corpus = read_documents(source, Reading(settings))
    else:
        corpus = read_corpus(source, settings, scorer=lambda draft: _text_scores(build, draft))
    changed = data_fingerprints(build.dataset, build.settings).items() ^ build.data_fingerprints.items()
    if not all(is_search_log(build.dataset.settings_folder / name) for name, _ in changed):
        raise LtrError(
            f"The files of {build.dataset.source} changed while they were read. Run again when they are whole."
        )
    corpus = _in_fixed_order(corpus)
    corpus.save(folder)
    tables = {name: getattr(corpus, name) for name in ("documents", "queries", "judgments", "candidates", "features")}
    stored = [path for path in (folder / "documents.parquet", folder / "document_vectors.npy") if path.exists()]
    return RawCorpus(
        **{name: len(table) for name, table in tables.items() if table is not None},
        columns=[
            {"column": name, "kind": column_kind(column), "missing": int(column.isna().sum())}
            for name, column in corpus.documents.items()
        ],
        documents_preview=preview(corpus.documents),
        queries_preview=preview(corpus.queries),
        findings=corpus.findings,
        documents_digest=digest([file_digest(path) for path in stored]),
        has_vectors=corpus.document_vectors is not None,
    )


def corpus_of(build: Build) -> Corpus:
    return build.once(_load_corpus)


def _load_corpus(build: Build) -> Corpus:
    return Corpus.load(build.folder(raw_corpus))


class FoldBuild(Build):
    """A build whose splits are those of one fold of a cross-validation."""

    def __init__(self, whole: Build, fold: int, folds: int) -> None:
        super().__init__(whole.dataset, whole.settings, whole.progress)
        self.data_fingerprints = whole.data_fingerprints
        self.fold = (fold, folds)


@stage(raw_corpus, settings=("split",), inputs=lambda build: getattr(build, "fold", None))
def query_splits(build: Build, folder: Path) -> Splits:
    """Each query's split: the user's own, else by time, else by a stable hash of its text."""
    splits, method = assign_splits(corpus_of(build).queries, build.settings.split)
    assigned = np.asarray(splits, str)
    if isinstance(build, FoldBuild):
        assigned = fold_splits(corpus_of(build).queries, assigned, *build.fold)
    table = corpus_of(build).queries[["query_id"]].assign(split=assigned)
    table.to_parquet(folder / "splits.parquet", index=False)
    return Splits(method=method, **{f"{split}_queries": int((table["split"] == split).sum()) for split in SPLITS})


def split_queries(build: Build) -> pd.DataFrame:
    """The queries table with its `split` column."""
    return corpus_of(build).queries.assign(
        split=pd.read_parquet(build.folder(query_splits) / "splits.parquet")["split"]
    )


def judgments_of(build: Build, *splits: str) -> pd.DataFrame:
    """The one way to labels. Only the evaluation asks for those of `test`."""
    queries, judgments = split_queries(build), corpus_of(build).judgments
    return judgments[among(judgments["query_id"], queries["query_id"][queries["split"].isin(splits)])]


def relevance_of(build: Build, table: pd.DataFrame, split: str) -> np.ndarray:
    """Each row's grade; 0 where it is not judged."""
    return table[PAIR].merge(judgments_of(build, split), how="left", on=PAIR)["relevance"].fillna(0).to_numpy()


def without_text(build: Build) -> str | None:
    """Why a stage that indexes text has nothing to do, if that is so."""
    return None if build.result(raw_corpus).features is None else "a ready feature table has no text"


def preview(table: pd.DataFrame) -> list[dict[str, object]]:
    rows = json.loads(table.head(5).to_json(orient="records", date_format="iso", date_unit="s", double_precision=4))
    return [{name: value[:120] if isinstance(value, str) else value for name, value in row.items()} for row in rows]


def _in_fixed_order(corpus: Corpus) -> Corpus:
    """The order of a file's rows then changes nothing, and the earlier row wins a tie as the greater id should."""
    keys = {"documents": ["doc_id"], "queries": ["query_id"], "judgments": PAIR, "candidates": PAIR, "features": PAIR}
    names = [name for name in keys if getattr(corpus, name) is not None]

    def ordered(name: str) -> pd.DataFrame:
        table = getattr(corpus, name).reset_index(drop=True)
        by = [(key, "descending" if key == "doc_id" else "ascending") for key in keys[name]]
        return table.take(pc.sort_indices(pa.table(table[keys[name]]), by).to_numpy())

    changes: dict = dict(zip(names, map_on_threads(ordered, names), strict=True))
    if corpus.document_vectors is not None and corpus.query_vectors is not None:
        changes["document_vectors"] = corpus.document_vectors[changes["documents"].index]
        changes["query_vectors"] = corpus.query_vectors[changes["queries"].index]
    if corpus.features is not None:
        sources = [name for name in corpus.features if name not in (*PAIR, ENGINE_SCORE)]
        safe = safe_names(sources, taken=("relevance", "split", OWN))
        changes["features"] = changes["features"].rename(columns=safe)
        changes["notes"] = corpus.notes | {"feature_columns": {name: source for source, name in safe.items()}}
    return replace(corpus, **changes)


def _text_scores(build: Build, draft: Corpus) -> pd.DataFrame:
    """BM25 and cosine of the candidates, for synthetic data that is graded by them."""
    assert draft.candidates is not None
    with TemporaryDirectory(dir=build.dataset.state) as scratch:
        words, vectors, encoder = (Path(scratch, name) for name in ("words", "vectors", "encoder"))
        encoder.mkdir()
        prepare_own_encoder(build, encoder)
        documents, settings = draft.documents, build.settings
        index_words(documents, Layout.fit(documents, settings.text), words, settings.text)
        encoded, _ = encode(build, encoder, main_field(documents).texts(documents), "document")
        VectorIndex.build(encoded, vectors, settings.retrieval)
        catalogue, texts, scored = Catalogue(words, vectors), draft.queries["query"].tolist(), []
        encoded, _ = encode(build, encoder, texts, "query")
        requests = dict(zip(draft.queries["query_id"], zip(texts, encoded, strict=True), strict=True))
        for query_id, pairs in draft.candidates[PAIR].groupby("query_id"):
            text, vector = requests[query_id]
            found = Search(catalogue, Request(text, vector=vector)).candidates(catalogue.rows_of(pairs["doc_id"]))
            scored.append(pairs.assign(bm25=found.matches(MAIN).bm25, cosine=found.cosine))
    return pd.concat(scored)
