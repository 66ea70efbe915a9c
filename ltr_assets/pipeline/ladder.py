"""Scoring the ladder of baselines. Nothing here reads a test label."""

from pathlib import Path

import numpy as np

from ltr_assets.config.model import ModelSettings
from ltr_assets.errors import InputError
from ltr_assets.evaluation.ladder import own_only, untrained_rungs
from ltr_assets.features.classic import CLASSIC_SIGNALS
from ltr_assets.learners import Model, Rows, TrainingData, train
from ltr_assets.learners.best_feature import MOST_BEST_FEATURE_ROWS, best_feature
from ltr_assets.learners.interface import MOST_LINEAR_ROWS
from ltr_assets.learners.trees import TreeModel
from ltr_assets.pipeline.features import feature_table, feature_tables, group_arrays
from ltr_assets.pipeline.retrieval import baseline_weights, signal_names, signals, tuned_baseline
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.pipeline.training import lambdamart_model, training_data
from ltr_assets.retrieval.hybrid import OWN, columns_like, group_sizes
from ltr_assets.schema import PAIR

# The rung only shows where the gain comes from, so on large data it learns from a sample of the queries.
_MOST_CLASSIC_CELLS = 4_000_000
# From a smaller share it would be weak enough to flatter the model, and on a wide table it is slow even so.
_LEAST_CLASSIC_SHARE = 0.1


class Ladder(Result):
    best_feature: str
    sampled_rungs: list[str]


@stage(baseline_weights, feature_tables, group_arrays, settings=("seed",))
def ladder(build: Build, folder: Path) -> Ladder:
    """Scores of the simpler rankers for the test candidates."""
    classic_names, classic = _classic_recipe(build)
    rows = signals(build, "test")
    rungs = untrained_rungs(rows, signal_names(build, rows), tuned_baseline(build))
    if classic:
        rungs["classic"] = own_only(rows, classic.predict(rows.reindex(columns=classic_names).to_numpy(np.float32)))
    feature, rungs["feature"] = _best_feature(build)
    kept = [name for name in (*PAIR, OWN) if name in rows]
    rows[kept].assign(**rungs).to_parquet(folder / "test.parquet", index=False)
    rows_needed = {"linear": MOST_LINEAR_ROWS, "classic": _MOST_CLASSIC_CELLS / len(classic_names)}
    train_rows = build.result(feature_tables).train_rows
    return Ladder(best_feature=feature, sampled_rungs=[rung for rung, most in rows_needed.items() if train_rows > most])


def linear_rung(build: Build, model: Model) -> Model:
    """The linear model on all features. Most models start from it, so it need not be fitted again."""
    trees, chosen = build.result(lambdamart_model).linear_trees, build.settings.model
    if trees and isinstance(model, TreeModel) and not (chosen.increasing or chosen.decreasing):
        return model.first(trees)
    return _fit(build, training_data(build, MOST_LINEAR_ROWS), "linear")


def _best_feature(build: Build) -> tuple[str, np.ndarray]:
    """Its name and its test scores. It is chosen on the training queries."""
    data = training_data(build, MOST_BEST_FEATURE_ROWS)
    best = best_feature(data.train)
    name = data.names[best.place]
    return name, best.sign * feature_table(build, "test", [name])[name].to_numpy(np.float64)


def _fit(build: Build, data: TrainingData, learner: str) -> Model:
    return train(data, build.settings.model_copy(update={"model": ModelSettings(learner=learner)})).model


def _classic_recipe(build: Build) -> tuple[list[str], Model | None]:
    """The classic signals on the baseline's own candidates. For a feature table that lacks them, all its columns."""
    tables = []
    for split in ("train", "validation"):
        table = signals(build, split).assign(relevance=feature_table(build, split, ["relevance"])["relevance"])
        tables.append(table[table[OWN]] if OWN in table else table)
    names = signal_names(build, tables[0])
    if tuned_baseline(build).kind == "hybrid":
        names = list(dict.fromkeys(name for signal in CLASSIC_SIGNALS for name in columns_like(signal, names)))
    if _LEAST_CLASSIC_SHARE * len(tables[0]) * len(names) > _MOST_CLASSIC_CELLS:
        return names, None
    rows = [
        Rows.from_table(
            table.reindex(columns=["relevance", *names]), names, group_sizes(table), build.settings.labels.gain
        )
        for table in tables
    ]
    rows = [part.informative().sample(_MOST_CLASSIC_CELLS / len(names), build.settings.seed) for part in rows]
    try:
        return names, _fit(build, TrainingData.of(names, *rows), "classic")
    except InputError:  # these few signals can be all alike, or miss every relevant document, where the model's do not
        return names, None
