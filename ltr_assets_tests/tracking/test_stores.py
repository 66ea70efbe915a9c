"""Which store is used, and the upkeep of the home's own database."""

import sqlite3
from contextlib import closing

import pytest

from ltr_assets import LtrError
from ltr_assets.files import write_json
from ltr_assets.store.datasets import Dataset
from ltr_assets.tracking.client import open_client
from ltr_assets.tracking.connection import Connection
from ltr_assets.tracking.location import database, refuse_unsupported, sqlite_uri


def artifacts_of_a_run(tmp_path):
    with Connection(Dataset("shop", tmp_path)).experiment() as experiment:
        return experiment.run("1").info.artifact_uri


def test_a_moved_home_is_followed_when_the_variable_names_its_own_database(tmp_path, home, monkeypatch):
    artifacts_of_a_run(tmp_path)
    monkeypatch.setenv("LTR_HOME", str(home.rename(tmp_path / "moved")))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(database()))
    assert artifacts_of_a_run(tmp_path).startswith((tmp_path / "moved").as_uri())
    assert open_client().get_experiment("0").artifact_location.startswith((tmp_path / "moved").as_uri())


def test_no_artifact_is_written_into_the_home_whose_database_is_shared(tmp_path, home, monkeypatch):
    artifacts_of_a_run(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(database()))
    monkeypatch.setenv("LTR_HOME", str(tmp_path / "second"))
    assert artifacts_of_a_run(tmp_path).startswith((tmp_path / "second").as_uri())


@pytest.mark.parametrize("address", ["databricks", "databricks://team", "arn:aws:sagemaker:eu-west-1:1:mlflow/x"])
def test_databricks_and_sagemaker_are_refused(address, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    with pytest.raises(LtrError, match=r"names (Databricks|SageMaker).*mlflow server") as refusal:
        refuse_unsupported()
    assert refusal.value.exit_code == 2


@pytest.mark.slow
def test_the_database_of_an_older_mlflow_is_migrated_after_a_copy(tmp_path):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    def revision(path):
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("SELECT version_num FROM alembic_version").fetchall()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(tmp_path / "old"))
        artifacts_of_a_run(tmp_path)
        newest = revision(database())
        command.downgrade(_get_alembic_config(sqlite_uri(database())), "-1")
    (tmp_path / "old" / "mlruns").rename(database().parent)  # MLflow checks each address once in a process
    write_json(database().with_name("version.json"), "3.0.0")
    older = revision(database())
    assert open_client().get_experiment_by_name("shop") and revision(database()) == newest != older
    assert [revision(copy) for copy in database().parent.glob("mlflow-before-*.db")] == [older]
