"""Data sets that come as DataFrames."""

import uuid
from decimal import Decimal

import dagster as dg
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ltr_assets import LtrError, read_dataset, run
from ltr_assets.store.datasets import open_dataset
from ltr_assets.store.fingerprints import files_stamp
from ltr_assets.store.tables import save_settings, save_tables, tables_dataset
from ltr_assets_tests.dagster_project import Project, shown
from ltr_assets_tests.operations import feature_rows, live_version, small_dataset
from ltr_assets_tests.support import synthetic_tables, write_dataset

SETTINGS = {"name": "shop", "model": {"learner": "linear"}}


def saved(tables, **settings):
    dataset = tables_dataset(tables, {"name": "shop", **settings})
    save_tables(dataset, tables)
    save_settings(dataset, {"name": "shop", **settings})
    return dataset


def test_run_takes_dataframes_and_keeps_their_settings(instance):
    first = run({"features": feature_rows()}, SETTINGS)
    assert (first["dataset"], first["status"]) == ("shop", "promoted")
    assert run({"features": feature_rows()}, SETTINGS)["status"] == run("shop")["status"] == "unchanged"


def test_dataframes_read_as_the_same_tables_in_files_do(tmp_path):
    tables = synthetic_tables(20)
    from_files = read_dataset(write_dataset(tmp_path / "files", **tables))
    tables |= {"documents": tables["documents"].set_index("doc_id"), "judgments": pa.table(tables["judgments"])}
    from_frames = read_dataset(saved(tables).source)
    for name in tables:
        pd.testing.assert_frame_equal(*(getattr(one, name).reset_index(drop=True) for one in (from_files, from_frames)))


def test_cells_as_a_warehouse_gives_them():
    ids = [uuid.UUID(int=number) for number in range(200)]
    rows = (
        feature_rows(10).assign(doc_id=ids, a=[1, "2.5", None, np.nan] * 50, b=Decimal("1.25")).rename(columns={"c": 7})
    )
    features = read_dataset(saved({"features": rows}).source).features
    assert sorted(features["doc_id"]) == list(map(str, ids)) and "7" in features
    np.testing.assert_array_equal(features["a"][:4], [1, 2.5, np.nan, np.nan])


def test_saving_again_touches_only_what_changed_and_drops_what_is_gone():
    tables = {"features": feature_rows(2), "query_vectors": np.ones((2, 3))}
    stamp = files_stamp(dataset := saved(tables))
    assert files_stamp(saved(tables)) == stamp
    with pytest.raises(LtrError, match="'queries' is a list"):
        saved({"features": feature_rows(3), "queries": []})
    assert files_stamp(dataset) == stamp
    saved({"features": tables["features"]}, features={"custom": ["mine.py:f"]})
    assert {path.name for path in dataset.source.iterdir()} == {"features.parquet", "ltr.toml"}
    assert dataset.settings().features.custom[0].startswith("/")


@pytest.mark.parametrize(
    ("tables", "settings", "problem"),
    [
        ({"features": pd.DataFrame()}, {}, "needs a name"),
        ({"judgements": pd.DataFrame()}, SETTINGS, "Did you mean 'judgments'"),
        ({}, SETTINGS, "no tables"),
        (pd.DataFrame(), SETTINGS, "Name each table"),
        ({"features": pd.DataFrame()}, {"name": "../shop"}, "not accepted"),
        ({"features": pd.DataFrame()}, {"name": "taken"}, "belongs to"),
    ],
)
def test_refusals(tmp_path, home, tables, settings, problem):
    open_dataset(small_dataset(tmp_path / "taken", queries=1)).register()
    with pytest.raises(LtrError, match=problem):
        run(tables, settings)
    assert not (home / "data" / "tables").exists()


@pytest.mark.slow
def test_upstream_assets_that_return_dataframes(instance):
    @dg.asset
    def warehouse_rows():
        return feature_rows()

    project = Project(instance, {"features": warehouse_rows}, settings=SETTINGS, own=dg.Definitions([warehouse_rows]))
    assert project.materialize(warehouse_rows).success
    [request] = project.tick().run_requests
    assert project.materialize(tags=request.tags).success and live_version("shop")
    assert shown(instance, "source_files")["features_rows"] == 2400 and not project.unsynced()
    assert "Nothing has changed" in project.tick().skip_message
    assert project.materialize(warehouse_rows).success and project.tick().run_requests


@pytest.mark.slow
def test_upstream_assets_that_write_files(tmp_path, instance):
    seeds = iter(range(2))

    @dg.asset
    def export():
        small_dataset(
            tmp_path / "shop", '[model]\nlearner = "linear"\n[gate]\nmax_champion_loss = 1.0', seed=next(seeds)
        )

    project = Project(instance, tmp_path / "shop", deps=[export], own=dg.Definitions([export]))
    project.upkeep()  # a folder that is not there yet is no mistake
    for version in (1, 2):
        assert project.materialize(export, "promoted_model").success
        project.upkeep()
        assert live_version("shop").number == version and not project.unsynced()
