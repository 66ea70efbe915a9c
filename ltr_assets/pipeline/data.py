"""The stages that read and split a data set."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr_assets.errors import LtrError
from ltr_assets.evaluation.folds import fold_splits
from ltr_assets.files import digest, file_digest
from ltr_assets.index.collection import Collection, main_field, safe_names
from ltr_assets.index.matching import Matches, TermQuery
from ltr_assets.index.vectors import cosines
from ltr_assets.pipeline.encoding import encode, prepare_own_encoder
from ltr_assets.pipeline.stage import Build, Facts, stage
from ltr_assets.retrieval.hybrid import OWN
from ltr_assets.schema import ENGINE_SCORE, PAIR, SPLITS, Corpus, among, column_kind
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.splits import assign_splits
from ltr_assets.store.fingerprints import data_fingerprints
from ltr_assets.threads import map_on_threads


def _source(build: Build) -> object:
    settings = build.settings
    graded_by_text = settings.synthetic.enabled and settings.synthetic.grading == "text"
    return build.data_fingerprints, [settings.text, settings.encoder] if graded_by_text else None


@stage(settings=("data", "synthetic", "labels", "split"), inputs=_source)
def raw_corpus(build: Build, folder: Path) -> Facts:
    """The data set's tables, validated and typed."""
    corpus = read_corpus(build.dataset.source, build.settings, scorer=lambda draft: _text_scores(build, draft))
    if data_fingerprints(build.dataset, build.settings) != build.data_fingerprints:
        raise LtrError(
            f"The files of {build.dataset.source} changed while they were read. Run again when they are whole."
        )
    corpus = _in_fixed_order(corpus)
    corpus.save(folder)
    tables = {name: getattr(corpus, name) for name in ("documents", "queries", "judgments", "candidates", "features")}
    stored = [path for path in (folder / "documents.parquet", folder / "document_vectors.npy") if path.exists()]
    return {name: len(table) for name, table in tables.items() if table is not None} | {
        "columns": [
            {"column": name, "kind": column_kind(column), "missing": int(column.isna().sum())}
            for name, column in corpus.documents.items()
        ],
        "documents_preview": preview(corpus.documents),
        "queries_preview": preview(corpus.queries),
        "_findings": [asdict(finding) for finding in corpus.findings],
        "_documents": digest([file_digest(path) for path in stored]),
        "_has_text": corpus.features is None,
        "_has_vectors": corpus.document_vectors is not None,
    }


class FoldBuild(Build):
    """A build whose splits are those of one fold of a cross-validation."""

    def __init__(self, whole: Build, fold: int, folds: int) -> None:
        super().__init__(whole.dataset, whole.settings, whole.progress)
        self.data_fingerprints = whole.data_fingerprints
        self.fold = (fold, folds)


@stage(raw_corpus, settings=("split",), inputs=lambda build: (build.key(raw_corpus), getattr(build, "fold", None)))
def query_splits(build: Build, folder: Path) -> Facts:
    """Each query's split: the user's own, else by time, else by a stable hash of its text."""
    splits, method = assign_splits(build.corpus.queries, build.settings.split)
    assigned = np.asarray(splits, str)
    if isinstance(build, FoldBuild):
        assigned = fold_splits(build.corpus.queries, assigned, *build.fold)
    table = build.corpus.queries[["query_id"]].assign(split=assigned)
    table.to_parquet(folder / "splits.parquet", index=False)
    return {"method": method} | {f"{split}_queries": int((table["split"] == split).sum()) for split in SPLITS}


def split_queries(build: Build) -> pd.DataFrame:
    """The queries table with its `split` column."""
    return build.corpus.queries.assign(split=pd.read_parquet(build.folder(query_splits) / "splits.parquet")["split"])


def judgments_of(build: Build, *splits: str) -> pd.DataFrame:
    """The one way to labels. Only the evaluation asks for those of `test`."""
    queries, judgments = split_queries(build), build.corpus.judgments
    return judgments[among(judgments["query_id"], queries["query_id"][queries["split"].isin(splits)])]


def has_text(build: Build) -> bool:
    return build.facts(raw_corpus)["_has_text"]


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
        index, encoder = Path(scratch, "index"), Path(scratch, "encoder")
        encoder.mkdir()
        prepare_own_encoder(build, encoder)
        collection = Collection.build(draft.documents, index, build.settings.text)
        documents, _ = encode(build, encoder, main_field(draft.documents).texts(draft.documents), "document")
        queries, _ = encode(build, encoder, draft.queries["query"].tolist(), "query")
        terms, scored = collection.indexes["main"], []
        query_rows = pd.Index(draft.queries["query_id"])
        for query_id, pairs in draft.candidates[PAIR].groupby("query_id"):
            place = query_rows.get_loc(query_id)
            rows = np.array([collection.row_of[doc_id] for doc_id in pairs["doc_id"]])
            words = TermQuery(terms, collection.analyzer.terms(draft.queries["query"].iloc[place]))
            bm25 = Matches(words, terms.take(rows)).bm25
            scored.append(pairs.assign(bm25=bm25, cosine=cosines(documents[rows], queries[place])))
    return pd.concat(scored)
