"""The stage that trains the model and seals its bundle."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ltr_assets.config import Settings
from ltr_assets.evaluation.overlap import learned_until
from ltr_assets.files import write_json
from ltr_assets.learners import Rows, TrainingData, learner_name
from ltr_assets.learners.id_rule import with_id_rule
from ltr_assets.learners.search import search
from ltr_assets.metrics import gains
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.click_history import bundle_parts_of_log
from ltr_assets.pipeline.data import corpus_of, split_queries
from ltr_assets.pipeline.features import (
    feature_families,
    feature_matrix,
    feature_plan,
    feature_table,
    feature_tables,
    group_arrays,
    groups_of,
)
from ltr_assets.pipeline.practice import practice_queries, with_practice
from ltr_assets.pipeline.recency import with_best_weights
from ltr_assets.pipeline.retrieval import baseline_weights, tuned_baseline
from ltr_assets.pipeline.stage import Build, Result, Table, stage
from ltr_assets.ranker.bundle import TRAINED_QUERIES, TRAINING_CURVE, Bundle
from ltr_assets.schema import normalise_query

IN_MANIFEST: Any = dict.fromkeys(
    ("recipe", "seed", "labels", "text", "encoder", "retrieval", "features", "model"), True
)
IN_MANIFEST["data"] = {"columns", "decimal", "date_order"}


class TrainedModel(Result):
    learner: str
    rounds: int
    queries_learned_from: int
    parameters: dict[str, Any]
    bundle_id: str
    trials: Table = Field(repr=False)
    linear_trees: int = Field(repr=False)


def training_data(build: Build, most_rows: float = math.inf) -> TrainingData:
    def rows_of(split: str) -> Rows:
        worth = gains(feature_table(build, split, ["relevance"])["relevance"], build.settings.labels.gain)
        # Row numbers stand in for the features until it is known which rows are needed.
        chosen = Rows(np.arange(len(worth)), worth, groups_of(build, split)).informative()
        chosen = chosen.sample(most_rows, build.settings.seed)
        return replace(chosen, matrix=feature_matrix(build, split, chosen.matrix))

    return TrainingData.of(list(feature_families(build)), rows_of("train"), rows_of("validation"))


@stage(baseline_weights, feature_tables, group_arrays, practice_queries, settings=("model", "seed", "recipe"))
def lambdamart_model(build: Build, folder: Path) -> TrainedModel:
    """The bundle: the trained model, its training curve, and all that it needs to rank."""
    data, settings, corpus = training_data(build), build.settings, corpus_of(build)
    parts, source = source_of(build).bundle_parts()
    log_parts, about_log = bundle_parts_of_log(build)
    parts, source = parts | log_parts, source | about_log
    columns = source["columns"] = {name: name for name in data.names} | source.get("columns", {})
    trained, trials = with_best_weights(build, data, lambda rows: search(rows, _in_feature_names(settings, columns)))
    with_id_rule(with_practice(build, trained.model, data), data.names).save(folder)
    write_json(folder / TRAINING_CURVE, {"rounds_kept": trained.rounds, "curves": trained.curve})
    queries = split_queries(build)
    write_json(
        folder / TRAINED_QUERIES, sorted(set(map(normalise_query, queries["query"][queries["split"] != "test"])))
    )
    about = {
        "dataset": build.dataset.name,
        "synthetic": bool(corpus.notes.get("synthetic")),
        "learner": learner_name(settings),
        "learned_until": learned_until(corpus, queries),
        "features": feature_families(build),
        "trained_on_retrieved": corpus.listed_pairs is None,
        "conventions": corpus.notes.get("conventions", {}),
        "baseline": asdict(tuned_baseline(build)) | {"curve": []},
        "settings": settings.model_dump(include=IN_MANIFEST),
    }
    bundle = Bundle.seal(folder, parts | {"features": build.folder(feature_plan)}, about | source)
    return TrainedModel(
        learner=about["learner"],
        rounds=trained.rounds,
        queries_learned_from=len(data.train.groups),
        parameters=trained.parameters,
        bundle_id=bundle.id,
        trials=trials,
        linear_trees=trained.linear_trees,
    )


def _in_feature_names(settings: Settings, columns: dict[str, str]) -> Settings:
    """A constraint may name a column as the user's table spells it."""
    feature_of = {column: feature for feature, column in columns.items()}
    named = {side: getattr(settings.model, side) for side in ("increasing", "decreasing")}
    return settings.updated({"model": {side: [feature_of.get(n, n) for n in names] for side, names in named.items()}})
