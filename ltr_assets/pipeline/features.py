"""The stages that build the feature tables and their groups."""

from functools import lru_cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ltr_assets.features.featurizer import Featurizer
from ltr_assets.features.leaks import suspicious_columns
from ltr_assets.pipeline.data import has_text, judgments_of, preview, split_queries
from ltr_assets.pipeline.indexes import SKIPPED, query_vectors
from ltr_assets.pipeline.retrieval import (
    Shard,
    baseline_weights,
    candidates,
    found_shards,
    loaded_retriever,
    retriever_folders,
    signals,
)
from ltr_assets.pipeline.shards import map_shards
from ltr_assets.pipeline.stage import Build, Facts, stage
from ltr_assets.retrieval.candidates import Candidates
from ltr_assets.retrieval.hybrid import group_sizes
from ltr_assets.retrieval.query import Query
from ltr_assets.retrieval.retriever import RetrieverFolders, Search
from ltr_assets.schema import PAIR, SPLITS
from ltr_assets.store.fingerprints import function_fingerprints

_COLUMNS_AT_ONCE = 8

loaded_featurizer = lru_cache(maxsize=1)(Featurizer)


@stage(
    settings=("features", "recipe"),
    inputs=lambda build: (has_text(build), function_fingerprints(build.dataset, build.settings)),
)
def feature_plan(build: Build, folder: Path) -> Facts:
    """Which families are built, with the user's functions and the cross-encoder."""
    if not has_text(build):
        return SKIPPED
    Featurizer.prepare(build.settings, build.dataset.settings_folder, folder)
    return {}


@stage(candidates, baseline_weights, feature_plan)
def feature_tables(build: Build, folder: Path) -> Facts:
    """Train, validation and test Parquet files, one row a candidate. The test file holds no labels."""
    families = _families(build)
    facts: Facts = {"feature_count": len(families), "_families": families}
    for split in SPLITS:
        table = _feature_table(build, split, list(families))
        if split != "test":
            table.insert(2, "relevance", relevance_of(build, table, split))
        table.to_parquet(folder / f"{split}.parquet", index=False, use_dictionary=PAIR)
        facts[f"{split}_rows"] = len(table)
        if split == "train":
            facts |= _describe(table, families)
        del table
    loaded_retriever.cache_clear()  # training needs the memory
    return facts


@stage(feature_tables)
def group_arrays(build: Build, folder: Path) -> Facts:
    """The number of rows of each query, in the order of the feature tables: `group_train.npy` and its siblings."""
    facts: Facts = {}
    for split in SPLITS:
        groups = group_sizes(feature_table(build, split, ["query_id"]))
        np.save(folder / f"group_{split}.npy", groups)
        facts |= {f"{split}_groups": len(groups), f"{split}_largest": int(groups.max(initial=0))}
    return facts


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
    return build.facts(feature_tables)["_families"]


def groups_of(build: Build, split: str) -> np.ndarray:
    return np.load(build.folder(group_arrays) / f"group_{split}.npy")


def relevance_of(build: Build, table: pd.DataFrame, split: str) -> np.ndarray:
    """Each row's grade; 0 where it is not judged."""
    return table[PAIR].merge(judgments_of(build, split), how="left", on=PAIR)["relevance"].fillna(0).to_numpy()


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


def _families(build: Build) -> dict[str, str]:
    if not has_text(build):
        return dict.fromkeys(build.corpus.notes["feature_columns"], "table")
    query = Query(split_queries(build)["query"].iloc[0], query_vectors(build)[0])
    probe = Candidates(Search(loaded_retriever(retriever_folders(build)), query), np.zeros(1, np.intp))
    return loaded_featurizer(build.folder(feature_plan)).families(probe)


def _feature_table(build: Build, split: str, names: list[str]) -> pd.DataFrame:
    rows = signals(build, split)
    if not has_text(build):
        return rows[[*PAIR, *names]]
    work = partial(_build_shard, retriever_folders(build), build.folder(feature_plan))
    matrix, filled = np.empty((len(rows), len(names)), np.float32, order="F"), 0
    for part in map_shards(build, work, found_shards(build, split, rows), f"{split} features"):
        matrix[filled : filled + len(part)] = part
        filled += len(part)
    return pd.concat([rows[PAIR], pd.DataFrame(matrix, columns=names, copy=False)], axis=1)


def _build_shard(folders: RetrieverFolders, plan: Path, shard: Shard) -> np.ndarray:
    retriever, featurizer = loaded_retriever(folders), loaded_featurizer(plan)
    found = (Candidates(Search(retriever, query), rows) for _, query, rows in shard if rows is not None)
    return np.concatenate([featurizer.matrix(one)[1] for one in found])


def _describe(train: pd.DataFrame, families: dict[str, str]) -> Facts:
    # Text similarity and the memory are meant to predict the label; a leak comes in through the user's own values.
    watched = [name for name, family in families.items() if family in ("columns", "custom", "table")]
    watched = [name for name in watched if not name.startswith("z_column_")]  # the column itself is enough
    watched += [name for name in ("recency", "authority") if name in families and name not in watched]
    warnings = [
        f"{name.removeprefix('column_')!r} alone tells better documents from worse {auc:.0%} of the time. "
        "If it was computed from the judgments, or after them, it leaks the label: remove the column."
        for name, auc in suspicious_columns(train, watched).items()
    ]
    missing = {name: train[name].isna().sum() / max(len(train), 1) for name in families}
    return {
        "features": [{"feature": n, "family": f, "missing": round(float(missing[n]), 3)} for n, f in families.items()],
        "preview": preview(train.iloc[:5, :9]),
        "_warnings": warnings,
    }
