"""The stage that builds the history from the training and validation labels."""

from pathlib import Path

from ltr_assets.catalogue.layout import Layout
from ltr_assets.features.featurizer import chosen_families
from ltr_assets.history.judged_queries import build_history
from ltr_assets.pipeline.click_history import without_log
from ltr_assets.pipeline.data import corpus_of, judgments_of, query_splits, split_queries, without_text
from ltr_assets.pipeline.indexes import embeddings, lexical_index, query_vectors
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.schema import among


def without_history(build: Build) -> str | None:
    if not without_log(build):
        return "a log's history is its clicks"
    return without_text(build) or (None if "memory" in chosen_families(build.settings) else "no feature reads it")


@stage(query_splits, lexical_index, embeddings, settings=("retrieval.approximate_above",), skip=without_history)
def judged_queries(build: Build, folder: Path) -> Result:
    """The history: the training and validation queries with their labels, searchable by words and by vector."""
    judgments, analyzer = judgments_of(build, "train", "validation"), Layout.load(build.folder(lexical_index)).analyzer
    judgments = judgments[among(judgments["doc_id"], corpus_of(build).documents["doc_id"])]
    build_history(split_queries(build), query_vectors(build), judgments, analyzer, folder, build.settings)
    return Result()
