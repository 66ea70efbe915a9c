"""The stages that find candidates and tune the baseline."""

from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.features.classic import CLASSIC_SIGNALS, classic
from ltr_assets.features.featurizer import chosen_families
from ltr_assets.files import read_json, write_json
from ltr_assets.index.collection import Collection, days
from ltr_assets.pipeline.data import has_text, judgments_of, preview, query_splits, split_queries
from ltr_assets.pipeline.indexes import SKIPPED, document_vectors, embeddings, lexical_index, query_vectors
from ltr_assets.pipeline.shards import map_shards
from ltr_assets.pipeline.stage import Build, Facts, stage
from ltr_assets.retrieval.candidates import Candidates
from ltr_assets.retrieval.hybrid import OWN, Baseline, tune_baseline
from ltr_assets.retrieval.memory import Memory
from ltr_assets.retrieval.query import Query
from ltr_assets.retrieval.retriever import Retriever, RetrieverFolders, Search
from ltr_assets.retrieval.timeline import read_timeline
from ltr_assets.schema import ENGINE_SCORE, SPLITS, among

QUERIES_A_SHARD = 48

Shard = list[tuple[str, Query, np.ndarray | None]]
"""Queries by id, each with the rows of its candidates, or None where they are still to be retrieved."""

loaded_retriever = lru_cache(maxsize=1)(Retriever)


def _uses_memory(build: Build) -> bool:
    return "memory" in chosen_families(build.settings)


@stage(
    query_splits,
    lexical_index,
    embeddings,
    settings=("retrieval", "recipe"),
    inputs=lambda build: ([build.key(need) for need in (query_splits, lexical_index, embeddings)], _uses_memory(build)),
)
def judged_queries(build: Build, folder: Path) -> Facts:
    """What retrieval learns from judgments: the memory of judged queries, and whether a query's date matters."""
    if not has_text(build):
        return SKIPPED
    queries, judgments = split_queries(build), judgments_of(build, "train", "validation")
    if _uses_memory(build):
        collection = Collection(build.folder(lexical_index))
        Memory.build(queries, query_vectors(build), judgments, collection, folder, build.settings)
    timeline = read_timeline(build.corpus.documents, queries, judgments)
    Retriever.save_plan(folder, build.settings, timeline, memory=_uses_memory(build))
    return asdict(timeline)


@stage(query_splits, lexical_index, embeddings, judged_queries)
def candidates(build: Build, folder: Path) -> Facts:
    """Each query's candidates, with BM25 and cosine: the user's own, or the best of every retriever."""
    corpus = build.corpus
    if corpus.features is not None:
        return {"source": "the feature table's rows", "rows": len(corpus.features)}
    tables = {}
    for split in SPLITS:
        tables[split], neighbours = _retrieve(build, split)
        tables[split].to_parquet(folder / f"{split}.parquet", index=False)
        neighbours.to_parquet(folder / f"{split}_neighbours.parquet", index=False)
    rows = sum(len(table) for table in tables.values())
    return {
        "source": "retrieved" if corpus.candidates is None else "given",
        "rows": rows,
        "mean_per_query": round(rows / len(corpus.queries), 1),
        "skips_documents_later_than_the_query": build.facts(judged_queries)["hides_future"],
        "preview": preview(tables["train"].drop(columns="row")),
    }


@stage(candidates, settings=("baseline", "labels"))
def baseline_weights(build: Build, folder: Path) -> Facts:
    """The ranking to beat: BM25 and cosine blended with the weight that does best on validation."""
    validation, settings = signals(build, "validation"), build.settings
    names = ["bm25", "cosine"] if has_text(build) else signal_names(build, validation)
    judgments = judgments_of(build, "validation")
    baseline = tune_baseline(validation, judgments, names, settings.baseline.columns, settings.labels.gain)
    write_json(folder / "baseline.json", asdict(baseline))
    return {
        "kind": baseline.kind,
        "formula": baseline.formula,
        "candidates": "all of the model's" if baseline.wide else "its own",
        "validation_ndcg_at_10": baseline.validation_ndcg,
    }


def tuned_baseline(build: Build) -> Baseline:
    return Baseline(**read_json(build.folder(baseline_weights) / "baseline.json"))


def signals(build: Build, split: str) -> pd.DataFrame:
    """A split's candidates with the scores that baselines read, row for row with its feature table."""
    features = build.corpus.features
    if features is None:
        return pd.read_parquet(build.folder(candidates) / f"{split}.parquet")
    queries = split_queries(build)
    return features[among(features["query_id"], queries["query_id"][queries["split"] == split])].reset_index(drop=True)


def signal_names(build: Build, table: pd.DataFrame) -> list[str]:
    return list(build.corpus.notes.get("feature_columns") or [name for name in CLASSIC_SIGNALS if name in table])


def retriever_folders(build: Build) -> RetrieverFolders:
    return RetrieverFolders(build.folder(lexical_index), build.folder(document_vectors), build.folder(judged_queries))


def found_shards(build: Build, split: str, pairs: pd.DataFrame) -> list[Shard]:
    """The queries of a split's candidates `pairs`, with all that retrieval found for them."""
    neighbours = pd.read_parquet(build.folder(candidates) / f"{split}_neighbours.parquet")
    return _shards(build, split, pairs, dict(zip(neighbours["query_id"], neighbours["rows"], strict=True)))


def _shards(build: Build, split: str, pairs: pd.DataFrame | None, neighbours: dict[str, np.ndarray]) -> list[Shard]:
    """With `pairs`, only the queries that have some, each with their `row` column."""
    queries, vectors = split_queries(build), query_vectors(build)
    asked = days(queries["date"]) if "date" in queries else np.full(len(queries), np.nan)
    places = None if pairs is None else pairs.groupby("query_id").indices
    rows = np.empty(0) if pairs is None else pairs["row"].to_numpy(np.intp)
    ids, texts = queries["query_id"].tolist(), queries["query"].tolist()
    work = [
        (
            ids[n],
            Query(texts[n], vectors[n], asked[n], split, neighbours.get(ids[n])),
            None if places is None else rows[places[ids[n]]],
        )
        for n in np.flatnonzero(queries["split"] == split)
        if places is None or ids[n] in places
    ]
    return [work[start : start + QUERIES_A_SHARD] for start in range(0, len(work), QUERIES_A_SHARD)]


def _retrieve(build: Build, split: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A split's candidates, and the neighbours in the memory that were found on the way."""
    corpus, doc_ids = build.corpus, build.corpus.documents["doc_id"]
    given = corpus.candidates
    if given is not None:
        given = given.assign(row=pd.Index(doc_ids).get_indexer(given["doc_id"]))
    work = partial(_retrieve_shard, retriever_folders(build))
    empty = {"query_id": "str", "row": "int32", OWN: "bool", "bm25": "float32", "cosine": "float32"}
    parts: list[pd.DataFrame | None] = [pd.DataFrame(columns=list(empty)).astype(empty)]
    neighbours: dict[str, np.ndarray] = {}
    for part, found in map_shards(build, work, _shards(build, split, given, {}), f"{split} candidates"):
        parts.append(part)
        neighbours |= found
    table = pd.concat(parts, ignore_index=True)
    table.insert(1, "doc_id", doc_ids.array.take(table["row"].to_numpy()))
    if given is not None and ENGINE_SCORE in given:
        table = table.merge(given[["query_id", "row", ENGINE_SCORE]], how="left")
    return table, pd.DataFrame(list(neighbours.items()), columns=["query_id", "rows"])


def _retrieve_shard(folders: RetrieverFolders, shard: Shard) -> tuple[pd.DataFrame | None, dict[str, np.ndarray]]:
    retriever, found, neighbours = loaded_retriever(folders), {}, {}
    for query_id, query, given in shard:
        search = Search(retriever, query)
        rows, own = search.retrieve() if given is None else (given, np.ones(len(given), bool))
        if given is None and search.neighbours:
            neighbours[query_id] = search.neighbours.rows
        if len(rows):
            scores = {name: values.astype(np.float32) for name, values in classic(Candidates(search, rows), {}).items()}
            found[query_id] = {"row": rows.astype(np.int32), OWN: own, **scores}
    if not found:
        return None, neighbours
    query_ids = pd.array(list(found), dtype="str").repeat([len(part["row"]) for part in found.values()])
    columns = {name: np.concatenate([part[name] for part in found.values()]) for name in next(iter(found.values()))}
    return pd.DataFrame({"query_id": query_ids, **columns}), neighbours
