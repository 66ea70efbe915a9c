"""The stages that build the feature tables and their groups."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pydantic import Field

from ltr_assets.config.recipes import SECOND_ENCODER
from ltr_assets.files import link_tree
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.click_history import context_plan
from ltr_assets.pipeline.data import preview, raw_corpus, relevance_of
from ltr_assets.pipeline.further_models import second_embeddings, second_stage_of, with_second_stage
from ltr_assets.pipeline.leaks import LEAK_SETTINGS, leaks_in
from ltr_assets.pipeline.retrieval import candidates
from ltr_assets.pipeline.stage import Build, Result, Table, stage
from ltr_assets.retrieval.hybrid import group_sizes
from ltr_assets.schema import PAIR, SPLITS
from ltr_assets.store.fingerprints import function_fingerprints

_COLUMNS_AT_ONCE = 8


class FeatureTables(Result):
    feature_count: int
    train_rows: int
    validation_rows: int
    test_rows: int
    features: Table
    preview: Table
    leak_warnings: list[str] = Field(repr=False)


class GroupArrays(Result):
    groups: Table


def _planned_for(build: Build) -> object:
    return type(source_of(build)).__name__, context_plan(build)


@stage(
    raw_corpus.only(_planned_for),
    second_embeddings,
    candidates.only(lambda build: build.key(candidates) if second_stage_of(build) else None),
    settings=("features", "recipe", "encoder", "labels", *LEAK_SETTINGS),
    inputs=lambda build: function_fingerprints(build.dataset, build.settings),
)
def feature_plan(build: Build, folder: Path) -> Result:
    """Which families are built, with the user's functions, the further models and the model that feeds them."""
    if not second_embeddings.skip(build):
        link_tree(build.folder(second_embeddings), folder / SECOND_ENCODER)
    plan = replace(source_of(build).feature_plan(folder), **context_plan(build))
    plan.save(folder)
    with_second_stage(build, plan, folder).save(folder)
    return Result()


@stage(candidates, feature_plan, settings=LEAK_SETTINGS)
def feature_tables(build: Build, folder: Path) -> FeatureTables:
    """Train, validation and test Parquet files, one row a candidate. The test file holds no labels."""
    source, plan, rows = source_of(build), build.folder(feature_plan), {}
    families = source.feature_families(plan)
    for split in SPLITS:
        table = source.features(build.folder(candidates), plan, split, list(families))
        if split != "test":
            table.insert(2, "relevance", relevance_of(build, table, split))
        if split == "train":
            left_out, leaks = leaks_in(build, table, families)
            table = table.drop(columns=left_out)
            families = {name: family for name, family in families.items() if name not in left_out}
            missing = {name: round(float(table[name].isna().sum() / max(len(table), 1)), 3) for name in families}
            first_rows = preview(table.iloc[:5, :9])
        table.to_parquet(folder / f"{split}.parquet", index=False, use_dictionary=PAIR)
        rows[f"{split}_rows"] = len(table)
        del table
    listed = [{"feature": name, "family": family, "missing": missing[name]} for name, family in families.items()]
    return FeatureTables(feature_count=len(listed), **rows, features=listed, preview=first_rows, leak_warnings=leaks)


@stage(feature_tables)
def group_arrays(build: Build, folder: Path) -> GroupArrays:
    """The number of rows of each query, in the order of the feature tables: `group_train.npy` and its siblings."""
    listed = []
    for split in SPLITS:
        groups = group_sizes(feature_table(build, split, ["query_id"]))
        np.save(folder / f"group_{split}.npy", groups)
        listed.append({"split": split, "queries": len(groups), "most rows": int(groups.max(initial=0))})
    return GroupArrays(groups=listed)


def feature_table(build: Build, split: str, columns: list[str] | None = None) -> pd.DataFrame:
    return pd.read_parquet(build.folder(feature_tables) / f"{split}.parquet", columns=columns)


def feature_matrix(build: Build, split: str, rows: np.ndarray) -> np.ndarray:
    """The features of a split's `rows`, which rise. Read a few columns at a time, so that they are never held twice."""
    names = list(feature_families(build))
    with pq.ParquetFile(build.folder(feature_tables) / f"{split}.parquet") as file:
        matrix = np.empty((len(rows), len(names)), np.float32, order="F")
        chosen = slice(None) if len(rows) == file.metadata.num_rows else rows
        for start in range(0, len(names), _COLUMNS_AT_ONCE):
            part = file.read(names[start : start + _COLUMNS_AT_ONCE])
            for place, name in enumerate(part.column_names):
                matrix[:, names.index(name)] = part[place].to_numpy()[chosen]
    return matrix


def feature_families(build: Build) -> dict[str, str]:
    """Each feature's family, in the order of the model's columns."""
    return {row["feature"]: row["family"] for row in build.result(feature_tables).features}


def groups_of(build: Build, split: str) -> np.ndarray:
    return np.load(build.folder(group_arrays) / f"group_{split}.npy")


def group_problems(build: Build) -> list[str]:
    """Ways in which the saved groups and rows fail to line up, or a query sits in two splits."""
    problems, members = [], {}
    for split in SPLITS:
        ids, groups = feature_table(build, split, ["query_id"])["query_id"], groups_of(build, split)
        sizes = ids.groupby(ids, sort=False).size()
        members[split] = set(sizes.index)
        if not (np.array_equal(sizes, groups) and sizes.index.repeat(groups).equals(pd.Index(ids))):
            problems.append(f"group_{split}.npy ({groups.sum():,} rows) does not follow the {len(ids):,} {split} rows.")
    for first, second in combinations(SPLITS, 2):
        if shared := members[first] & members[second]:
            problems.append(f"Queries are in both {first} and {second}: {sorted(shared)[:5]}.")
    return problems
