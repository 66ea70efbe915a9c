"""The candidates of a text data set are retrieved from the catalogue, or listed by the user."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.config.recipes import runs_further_models
from ltr_assets.evaluation.title_queries import stand_in_vectors
from ltr_assets.features.classic import CLASSIC_SIGNALS
from ltr_assets.features.clicks import DOCUMENT_CLICKS, idle_features
from ltr_assets.features.featurizer import FeaturePlan
from ltr_assets.normalise import unit_length
from ltr_assets.pipeline.candidate_sources.interface import FoundCandidates
from ltr_assets.pipeline.candidate_sources.text_shards import (
    Task,
    TextParts,
    feature_shard,
    loaded_featurizer,
    loaded_parts,
    retrieve_shard,
)
from ltr_assets.pipeline.click_history import contexts, counted_folder, history_times, present_values
from ltr_assets.pipeline.data import corpus_of, judgments_of, preview, split_queries
from ltr_assets.pipeline.history import judged_queries, without_history
from ltr_assets.pipeline.indexes import (
    document_vectors,
    embeddings,
    encode_queries,
    encoder,
    lexical_index,
    query_vectors,
)
from ltr_assets.pipeline.shards import in_shards, map_shards
from ltr_assets.pipeline.shared_ranking import each_on_cores
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import DocumentAsQuery, Request
from ltr_assets.retrieval.hybrid import OWN
from ltr_assets.retrieval.own_copies import queries_with_own_copy
from ltr_assets.retrieval.retriever import FULL_FIELDS, Retriever
from ltr_assets.retrieval.timeline import Timeline, read_timeline
from ltr_assets.schema import ENGINE_SCORE, PAIR, SPLITS, among

QUERIES_A_SHARD = 48
_SLOW_QUERIES_A_SHARD = 8  # so that the progress bar moves while a cross-encoder reads
_LEAST_SHORTLIST = 10
_NO_ROWS = {"query_id": "str", "row": "int32", OWN: "bool", "bm25": "float32", "cosine": "float32"}


class TextCandidates:
    def __init__(self, build: Build) -> None:
        self._build, self._corpus = build, corpus_of(build)

    @cached_property
    def _parts(self) -> TextParts:
        build, settings = self._build, self._build.settings
        extra_depth = 0 if settings.recipe == "classic" else settings.retrieval.extra_depth
        hides_future, shown = build.once(_timeline).hides_future, build.once(_shown_length)
        retriever = Retriever(settings.retrieval.depth, extra_depth, hides_future, FULL_FIELDS, shown)
        history = None if without_history(build) else build.folder(judged_queries)
        return TextParts(
            build.folder(lexical_index),
            build.folder(document_vectors),
            history,
            retriever,
            clicks=counted_folder(build),
        )

    def find(self, found: Path) -> FoundCandidates:
        tables = [self._find(found, split) for split in SPLITS]
        return FoundCandidates(
            source="retrieved" if self._corpus.candidates is None else "given",
            rows=sum(map(len, tables)),
            skips_documents_later_than_the_query=self._parts.retriever.hides_future,
            preview=preview(tables[0].drop(columns="row")),
        )

    def signals(self, found: Path, split: str) -> pd.DataFrame:
        return pd.read_parquet(found / f"{split}.parquet")

    def signal_names(self, *, for_baseline: bool = False) -> list[str]:
        if for_baseline and self._corpus.clicks is not None and not self._corpus.notes["clicks"]["has_query_text"]:
            return [DOCUMENT_CLICKS]  # with no words to match, the hybrid would be a random order
        return ["bm25", "cosine"] if for_baseline else list(CLASSIC_SIGNALS)

    def feature_plan(self, plan: Path) -> FeaturePlan:
        return FeaturePlan.for_text(self._build.settings, self._build.dataset.settings_folder, plan)

    def feature_families(self, plan: Path) -> dict[str, str]:
        request = Request(self._corpus.queries["query"].iloc[0], vector=self.query_vectors()[0])
        families = loaded_featurizer(plan).families(self._parts.event(Task("", request, "test", np.zeros(1, np.intp))))
        # Where no document appeared during the queries' period, age is recency plus a constant.
        idle = set() if self._build.once(_timeline).uses_query_date else {"age"}
        idle |= idle_features(list(families), self._corpus.notes)
        return {name: family for name, family in families.items() if name not in idle}

    def features(self, found: Path, plan: Path, split: str, names: list[str]) -> pd.DataFrame:
        pairs, neighbours = self.signals(found, split), pd.read_parquet(found / f"{split}_neighbours.parquet")
        tasks = self._tasks_of(split, pairs, dict(zip(neighbours["query_id"], neighbours["rows"], strict=True)))
        matrix, filled = np.empty((len(pairs), len(names)), np.float32, order="F"), 0
        work = partial(feature_shard, self._parts, plan, names)
        for part in self._with_featurizer(work, tasks, f"{split} features"):
            matrix[filled : filled + len(part)] = part
            filled += len(part)
        if split == SPLITS[-1]:
            loaded_parts.cache_clear()  # training needs the memory
        return pd.concat([pairs[PAIR], pd.DataFrame(matrix, columns=names, copy=False)], axis=1)

    def title_requests(self, queries: pd.DataFrame) -> list[Request]:
        """The rows of `title_queries` as requests, each with a vector."""
        if (supplied := self._corpus.document_vectors) is None:
            vectors, _ = encode_queries(self._build, queries["query"].tolist())
        else:
            seen = self.query_vectors()[split_queries(self._build)["split"] == "train"]
            vectors = unit_length(stand_in_vectors(unit_length(supplied[queries["row"]]), seen))
        fields = zip(queries["query"], queries["date"], vectors, strict=True)
        return [Request(text, date=_moment(date), vector=vector) for text, date, vector in fields]

    def features_of_titles(self, plan: Path, queries: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        """The feature rows of `title_queries`, whose numbers are their ids. Candidates are always retrieved."""
        requests = self.title_requests(queries)
        return self._as_if_live(plan, [Task(str(n), request, "test") for n, request in enumerate(requests)], names)

    def features_asked_again(self, plan: Path, queries: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        """The feature rows of these training queries when they see the whole history, their own grades included."""
        tasks = self._tasks(queries, self._given_rows(), {})
        return self._as_if_live(plan, [task._replace(split="test") for task in tasks], names)

    def bundle_parts(self) -> tuple[dict[str, Path], dict[str, Any]]:
        parts, build = self._parts, self._build
        folders = {"catalogue/words": parts.words, "catalogue/vectors": parts.vectors}
        stages = {"history": judged_queries, "encoder": encoder}
        folders |= {name: build.folder(stage) for name, stage in stages.items() if not stage.skip(build)}
        return folders, {"kind": "text", "retriever": vars(parts.retriever)}

    def requests(self, ranker: BundleRanker, queries: pd.DataFrame) -> list[Request]:
        """A ranker with an encoder gets no vectors, since those of the data set may come from another model."""
        nothing, supplied = [None] * len(queries), self._corpus.query_vectors
        vectors = nothing if supplied is None or ranker.bundle.has_encoder else supplied[queries.index]
        lists = nothing if self._given is None else self._listed(ranker, queries, self._given)
        fields = zip(queries["query_id"], queries["query"], lists, queries.get("date", nothing), vectors, strict=True)
        return [
            self._request(query_id, text, candidates=candidates, date=date, vector=vector, context=context)
            for (query_id, text, candidates, date, vector), context in zip(
                fields, contexts(self._build, queries), strict=True
            )
        ]

    def scored_by(self, ranker: BundleRanker, queries: pd.DataFrame) -> pd.DataFrame:
        answers = each_on_cores(self._build, ranker, _results, self.requests(ranker, queries))
        rankings = zip(queries["query_id"], answers, strict=True)
        rows = [{"query_id": query_id, **result} for query_id, results in rankings for result in results]
        return pd.DataFrame(rows, columns=[*PAIR, "score"])

    def query_vectors(self) -> np.ndarray:
        return query_vectors(self._build)

    def encoder_engine(self) -> str:
        return self._build.result(embeddings).engine

    def _find(self, found: Path, split: str) -> pd.DataFrame:
        doc_ids, given = self._corpus.documents["doc_id"], self._given_rows()
        parts = [pd.DataFrame(columns=list(_NO_ROWS)).astype(_NO_ROWS)]
        neighbours: dict[str, np.ndarray] = {}
        work, shards = (
            partial(retrieve_shard, self._parts),
            in_shards(self._tasks_of(split, given, {}), QUERIES_A_SHARD),
        )
        for part, nearest in map_shards(self._build, work, shards, f"{split} candidates"):
            parts.append(part)
            neighbours |= nearest
        table = pd.concat(parts, ignore_index=True)
        table.insert(1, "doc_id", doc_ids.array.take(table["row"].to_numpy()))
        if given is not None and ENGINE_SCORE in given:
            table = table.merge(given[["query_id", "row", ENGINE_SCORE]], how="left")
        table.to_parquet(found / f"{split}.parquet", index=False)
        pd.DataFrame(neighbours.items(), columns=["query_id", "rows"]).to_parquet(found / f"{split}_neighbours.parquet")
        return table

    def _request(self, query_id: str, text: str, **fields: Any) -> Request:
        is_document = query_id in self._build.once(_own_copies)
        return DocumentAsQuery(text, doc_id=query_id, **fields) if is_document else Request(text, **fields)

    @cached_property
    def _given(self) -> pd.DataFrame | None:
        """The user's candidates, less the queries' own copies."""
        if (given := self._corpus.candidates) is None or not (copies := self._build.once(_own_copies)):
            return given
        return given[~(given["query_id"].isin(copies) & (given["query_id"] == given["doc_id"]))]

    def _given_rows(self) -> pd.DataFrame | None:
        given, doc_ids = self._given, pd.Index(self._corpus.documents["doc_id"])
        return None if given is None else given.assign(row=doc_ids.get_indexer(given["doc_id"]))

    def _tasks_of(self, split: str, pairs: pd.DataFrame | None, neighbours: dict[str, np.ndarray]) -> list[Task]:
        queries = split_queries(self._build)
        return self._tasks(queries[queries["split"] == split], pairs, neighbours)

    def _with_featurizer(self, work: Callable[..., Any], tasks: list[Task], description: str) -> Iterable[Any]:
        """The further models use every core, or the GPU, from this one process."""
        has_models = runs_further_models(self._build.settings)
        shards = in_shards(tasks, _SLOW_QUERIES_A_SHARD if has_models else QUERIES_A_SHARD)
        return map_shards(self._build, work, shards, description, threaded=has_models)

    def _tasks(
        self, queries: pd.DataFrame, pairs: pd.DataFrame | None, neighbours: dict[str, np.ndarray]
    ) -> list[Task]:
        """One task a query. With `pairs`, only those that have some, each with its values of the column `row`."""
        vectors, tasks = self.query_vectors(), []
        places = None if pairs is None else pairs.groupby("query_id").indices
        rows = np.empty(0) if pairs is None else pairs["row"].to_numpy(np.intp)
        chosen = queries.reindex(columns=["query_id", "query", "date", "split"])
        values = {} if pairs is None else self._logged_values(queries)
        logged = zip(chosen.itertuples(), contexts(self._build, queries), history_times(queries), strict=True)
        for (number, query_id, text, date, split), context, until in logged:
            if places is None or query_id in places:
                request = self._request(query_id, text, date=_moment(date), vector=vectors[number], context=context)
                listed = None if places is None else rows[places[query_id]]
                tasks.append(
                    Task(
                        query_id,
                        request,
                        split,
                        listed,
                        neighbours.get(query_id),
                        until=until,
                        values=values.get(query_id),
                    )
                )
        return tasks

    def _logged_values(self, queries: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
        """For each search of a log, the values that its results had then, in the order of its candidates."""
        given = self._given
        if given is None or not (names := [name for name in given if name not in (*PAIR, ENGINE_SCORE)]):
            return {}
        given = given[among(given["query_id"], queries["query_id"])]
        values = present_values(given[names])
        return {str(query): [values[row] for row in rows] for query, rows in given.groupby("query_id").indices.items()}

    def _as_if_live(self, plan: Path, tasks: list[Task], names: list[str]) -> pd.DataFrame:
        work = partial(_live_shard, self._parts, plan, names)
        tables = list(self._with_featurizer(work, tasks, "practice features"))
        loaded_parts.cache_clear()  # training needs the memory
        return pd.concat(tables or [pd.DataFrame(columns=[*names, *PAIR])], ignore_index=True)

    def _listed(self, ranker: BundleRanker, queries: pd.DataFrame, given: pd.DataFrame) -> list[list[Any]]:
        """Each query's given candidates: the id of one that the ranker knows, and any other as a whole document."""
        given, documents = given[among(given["query_id"], queries["query_id"])], self._corpus.documents
        doc_ids = given["doc_id"].unique().tolist()
        unknown = pd.Index(list(set(doc_ids) - ranker.documents(doc_ids).keys()), dtype="str")
        documents = documents[among(documents["doc_id"], unknown)]
        if self._corpus.document_vectors is not None:
            documents = documents.assign(vector=list(self._corpus.document_vectors[documents.index]))
        whole = {document["doc_id"]: document for document in documents.to_dict("records")}
        lists = given.groupby("query_id")["doc_id"].agg(list)
        listings = [[whole.get(doc_id, {"doc_id": doc_id}) for doc_id in lists.get(q, [])] for q in queries["query_id"]]
        if not (logged := self._logged_values(queries)):
            return listings
        searches = zip(listings, queries["query_id"], strict=True)
        return [[one | own for one, own in zip(listed, logged.get(q, []), strict=True)] for listed, q in searches]


def _results(ranker: BundleRanker, request: Request) -> list[dict[str, Any]]:
    return ranker.rank(request).as_json()["results"]


def _moment(date: Any) -> datetime | None:
    return None if pd.isna(date) else date.to_pydatetime()


def _live_shard(parts: TextParts, plan: Path, names: list[str], shard: Sequence[Task]) -> pd.DataFrame:
    events = [parts.event(task) for task in shard]
    table = pd.DataFrame(np.concatenate([loaded_featurizer(plan).matrix(one, names) for one in events]), columns=names)
    query_ids = np.repeat([task.query_id for task in shard], [len(event.candidates) for event in events])
    return table.assign(query_id=query_ids, doc_id=np.concatenate([event.candidates.ids for event in events]))


def _own_copies(build: Build) -> set[str]:
    return queries_with_own_copy(corpus_of(build).documents, corpus_of(build).queries, judgments_of(build, "train"))


def _shown_length(build: Build) -> int | None:
    """The usual length of a log's lists. None without them, and without a query to draw up a shortlist for."""
    corpus = corpus_of(build)
    if corpus.candidates is None or not corpus.notes.get("clicks", {}).get("has_query_text"):
        return None
    return max(int(corpus.candidates["query_id"].value_counts().quantile(0.9)), _LEAST_SHORTLIST)


def _timeline(build: Build) -> Timeline:
    return read_timeline(corpus_of(build).documents, split_queries(build), judgments_of(build, "train"))
