"""The stage that trains the model and seals its bundle."""

import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.evaluation.overlap import learned_until
from ltr_assets.files import write_json
from ltr_assets.learners import Rows, TrainingData, learner_name
from ltr_assets.learners.search import search
from ltr_assets.metrics import gains
from ltr_assets.pipeline.data import has_text, split_queries
from ltr_assets.pipeline.features import (
    feature_families,
    feature_matrix,
    feature_plan,
    feature_table,
    feature_tables,
    group_arrays,
    groups_of,
)
from ltr_assets.pipeline.indexes import encoder, needs_encoder
from ltr_assets.pipeline.retrieval import retriever_folders, tuned_baseline
from ltr_assets.pipeline.stage import Build, Facts, stage
from ltr_assets.ranker.bundle import TRAINED_QUERIES, TRAINING_CURVE, Bundle
from ltr_assets.schema import normalise_query

_IN_MANIFEST = {"recipe", "seed", "labels", "text", "encoder", "retrieval", "features", "model"}


def training_data(build: Build, most_rows: float = math.inf) -> TrainingData:
    def rows_of(split: str) -> Rows:
        worth = gains(feature_table(build, split, ["relevance"])["relevance"], build.settings.labels.gain)
        # Row numbers stand in for the features until it is known which rows are needed.
        chosen = Rows(np.arange(len(worth)), worth, groups_of(build, split)).informative()
        chosen = chosen.sample(most_rows, build.settings.seed)
        return replace(chosen, matrix=feature_matrix(build, split, chosen.matrix))

    return TrainingData.of(list(feature_families(build)), rows_of("train"), rows_of("validation"))


@stage(feature_tables, group_arrays, settings=("model", "seed", "recipe"))
def lambdamart_model(build: Build, folder: Path) -> Facts:
    """The bundle: the trained model, its training curve, and all that it needs to rank."""
    data, settings = training_data(build), build.settings
    columns = build.corpus.notes.get("feature_columns") or {name: name for name in data.names}
    trained, trials = search(data, _in_feature_names(settings, columns))
    trained.model.save(folder)
    write_json(folder / TRAINING_CURVE, {"rounds_kept": trained.rounds, "curves": trained.curve})
    queries = split_queries(build)
    write_json(
        folder / TRAINED_QUERIES, sorted(set(map(normalise_query, queries["query"][queries["split"] != "test"])))
    )
    about: Facts = {
        "dataset": build.dataset.name,
        "kind": "text" if has_text(build) else "table",
        "synthetic": bool(build.corpus.notes.get("synthetic")),
        "learner": learner_name(settings),
        "learned_until": learned_until(build.corpus, queries),
        "features": feature_families(build),
        "columns": columns,
        "baseline": asdict(tuned_baseline(build)) | {"curve": []},
        "settings": settings.model_dump(include=_IN_MANIFEST) | {"data": settings.data.model_dump(include={"columns"})},
    }
    bundle = Bundle.seal(folder, _parts(build), about)
    return {
        "learner": about["learner"],
        "rounds": trained.rounds,
        "queries_learned_from": len(data.train.groups),
        "parameters": trained.parameters,
        "bundle_id": bundle.id,
        "_trials": trials,
        "_linear_trees": trained.linear_trees,
    }


def _in_feature_names(settings: Settings, columns: dict[str, str]) -> Settings:
    """A constraint may name a column as the user's table spells it."""
    feature_of = {column: feature for feature, column in columns.items()}
    named = {side: getattr(settings.model, side) for side in ("increasing", "decreasing")}
    return settings.updated({"model": {side: [feature_of.get(n, n) for n in names] for side, names in named.items()}})


def _parts(build: Build) -> dict[str, Path]:
    if not has_text(build):
        return {}
    parts = asdict(retriever_folders(build)) | {"features": build.folder(feature_plan)}
    return parts | {"encoder": build.folder(encoder)} if needs_encoder(build) else parts
