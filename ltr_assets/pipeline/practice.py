"""Made-up training queries of two kinds that real traffic has and judged queries lack.

One is a document's title. The other is a judged query that is asked again, and so finds its own grades in the memory.
They have a stage of their own, which keeps them out of the history, of every figure and of every count.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.evaluation.title_queries import has_title_of, title_queries
from ltr_assets.features.clicks import NEW_TITLE_FEATURES
from ltr_assets.features.memory import REPEAT_FEATURES
from ltr_assets.features.titles import TITLE_FEATURES
from ltr_assets.learners import Model, Rows, TrainingData
from ltr_assets.learners.correction import corrected
from ltr_assets.pipeline.candidate_sources.text import TextCandidates
from ltr_assets.pipeline.data import corpus_of, query_splits, split_queries, without_text
from ltr_assets.pipeline.features import feature_families, feature_plan, feature_tables, relevance_of
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.retrieval.hybrid import group_sizes
from ltr_assets.schema import query_words

_KINDS = ("titles", "repeats")
_LEAST_TITLES, _MOST_TITLES, _MOST_REPEATS = 40, 150, 60
_JUDGED_QUERIES_A_TITLE = 10


class PracticeQueries(Result):
    titles: int = 0
    repeats: int = 0


@stage(feature_tables, skip=without_text)
def practice_queries(build: Build, folder: Path) -> PracticeQueries:
    """Searches for a title, and training queries asked again. The model learns from them; no figure counts them."""
    names, counts = list(feature_families(build)), {}
    for kind, features, rows_of in zip(_KINDS, (TITLE_FEATURES, REPEAT_FEATURES), (_titles, _repeats), strict=True):
        if features[0] in names:
            table = rows_of(build, names)
            table.to_parquet(folder / f"{kind}.parquet", index=False)
            counts[kind] = table["query_id"].nunique()
    return PracticeQueries(**counts)


def with_practice(build: Build, model: Model, data: TrainingData) -> Model:
    """The model, corrected on the practice queries. Judged queries stand beside them, so that those do not suffer."""
    tables = [pd.read_parquet(path) for path in sorted(build.folder(practice_queries).glob("*.parquet"))]
    if not tables:
        return model
    practice = [Rows.from_table(table, data.names, group_sizes(table), build.settings.labels.gain) for table in tables]
    judged = data.train.sample(_JUDGED_QUERIES_A_TITLE * _MOST_TITLES * data.train.groups.mean(), build.settings.seed)
    return corrected(model, [*practice, judged], data.names, [*TITLE_FEATURES, *NEW_TITLE_FEATURES, *REPEAT_FEATURES])


def _titles(build: Build, names: list[str]) -> pd.DataFrame:
    corpus, source = corpus_of(build), TextCandidates(build)
    count = np.clip(build.result(query_splits).train_queries // 2, _LEAST_TITLES, _MOST_TITLES)
    queries = title_queries(corpus, count, held_out=False)
    table = source.features_of_titles(build.folder(feature_plan), queries, names)
    rows = pd.Index(corpus.documents["doc_id"]).get_indexer(table["doc_id"])
    wanted = queries["row"].to_numpy()[table["query_id"].astype(int)]
    return table.assign(relevance=has_title_of(corpus.documents, rows, wanted).astype(float))


def _repeats(build: Build, names: list[str]) -> pd.DataFrame:
    queries = split_queries(build)
    queries = queries[queries["split"] != "test"]
    if "date" in queries:
        # A query that was judged on several dates may want other results each time.
        queries = queries[queries["date"].groupby(queries["query"].map(query_words)).transform("nunique") <= 1]
    queries = queries[queries["split"] == "train"]
    queries = queries.sample(min(len(queries), _MOST_REPEATS), random_state=0)
    table = TextCandidates(build).features_asked_again(build.folder(feature_plan), queries, names)
    return table.assign(relevance=relevance_of(build, table, "train"))
