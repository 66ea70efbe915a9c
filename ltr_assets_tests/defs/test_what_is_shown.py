"""What Dagster shows is true, whatever was edited, selected or interrupted."""

from pathlib import Path

import dagster as dg
import pytest
from click.testing import CliRunner

from ltr_assets import Ranker, build_definitions, run
from ltr_assets.cli import ltr
from ltr_assets.errors import InputError
from ltr_assets.pipeline.graph import STAGES
from ltr_assets.pipeline.preflight import check_settings
from ltr_assets.pipeline.progress import Progress
from ltr_assets.store.datasets import find_dataset, open_dataset
from ltr_assets.store.live import live_bundle
from ltr_assets_tests.dagster_project import Project, failure, last_check, rebuilt, shown
from ltr_assets_tests.operations import feature_rows, live_version, mlflow_runs, small_dataset
from ltr_assets_tests.support import write_dataset

QUICK = '[gate]\nmax_champion_loss = 1.0\n[model]\nlearner = "linear"\n'


@pytest.fixture
def folder(tmp_path):
    return small_dataset(tmp_path / "shop", QUICK)


def test_an_edit_marks_what_reads_it_and_a_late_asset_shows_what_it_used(folder, instance):
    project, both = Project(instance, folder), ["raw_corpus", "query_splits"]

    def unsynced():
        project.upkeep()
        return project.unsynced() & set(both)

    assert rebuilt(project.materialize("query_splits")) == both and not unsynced()
    before = shown(instance, "raw_corpus")["path"]
    small_dataset(folder, QUICK)
    assert not unsynced()
    (folder / "ltr.toml").write_text("[split]\ntest = 0.3")
    assert unsynced() == set(both)
    assert rebuilt(project.materialize("query_splits")) == both and not unsynced()
    assert shown(instance, "raw_corpus")["path"] != before
    small_dataset(folder, seed=1)
    assert unsynced() == {"raw_corpus"}


@pytest.mark.slow
def test_edits_rollbacks_and_launchpad_settings_in_the_life_of_a_data_set(folder, instance):
    scores = []

    @dg.asset(ins={"bundle": dg.AssetIn(["shop", "promoted_model"]), "tables": dg.AssetIn(["shop", "feature_tables"])})
    def consumer(bundle, tables: Path) -> None:
        assert (tables / "train.parquet").is_file()
        scores.append(Ranker.load(bundle).score_rows(feature_rows(2)).tolist())

    project = Project(instance, folder, own=dg.Definitions([consumer]))

    def unsynced():
        project.upkeep()
        return project.unsynced() - {"consumer"}

    # Promoted with settings that ltr.toml lacks: a tick leaves the model alone.
    assert rebuilt(project.materialize(labels={"gain": "linear"})) == [stage.name for stage in STAGES]
    assert not unsynced() and "labels.gain" in project.tick().skip_message
    assert project.materialize(consumer).success

    # New files, and one late asset alone: all that it used is shown, and nothing else.
    small_dataset(folder, seed=1)
    assert unsynced() == {"raw_corpus", "promoted_model"} and project.tick().run_requests
    before = shown(instance, "raw_corpus")["path"]
    used = [stage.name for stage in next(s for s in STAGES if s.name == "feature_tables").upstream]
    result = project.materialize("feature_tables")
    assert {"raw_corpus", "candidates", "feature_tables"} <= set(rebuilt(result)) <= {*used, "feature_tables"}
    assert before != shown(instance, "raw_corpus")["path"] and not unsynced() & {*used, "feature_tables"}
    assert "row_counts_steady" in {check.check_name for check in result.get_asset_check_evaluations()}
    assert mlflow_runs("shop")[-1].data.tags["outcome"] == "partial"

    # One "Materialize unsynced" goes all the way.
    assert project.materialize(*unsynced()).success and not unsynced()
    assert shown(instance, "promoted_model")["version"] == 2
    assert "labels.gain" in str(shown(instance, "promoted_model")["warnings"])

    # An edit to ltr.toml rebuilds what it affects, and nothing else.
    (folder / "ltr.toml").write_text(QUICK.replace("linear", "classic"))
    assert {"lambdamart_model", "promoted_model"} <= unsynced()
    result = project.materialize(*unsynced(), consumer)
    assert "lambdamart_model" in rebuilt(result) and not {"raw_corpus", "feature_tables"} & set(rebuilt(result))
    assert result.success and not unsynced() and live_version("shop").number == 3
    assert scores[0] != scores[1] == Ranker.load("shop").score_rows(feature_rows(2)).tolist()

    for command, version, pinned in ((["rollback", "1"], 1, True), (["promote"], 3, False)):
        assert CliRunner().invoke(ltr, command).exit_code == 0
        live = shown(instance, "promoted_model")
        assert (live["version"], live["pinned"], live["path"]) == (
            version,
            pinned,
            str(live_bundle(find_dataset("shop"))),
        )
        assert live["model_ndcg"] == round(live_version("shop").figures["model_ndcg"], 4)
        assert unsynced() == ({"promoted_model"} if pinned else set())


@pytest.mark.parametrize("status", ["canceling", pytest.param("canceled", marks=pytest.mark.slow)])
def test_terminating_in_the_ui_stops_ltr_run_before_anything_goes_live(folder, instance, status):
    class Terminates(Progress):
        def stage(self, name):
            if name == {"canceling": "lambdamart_model", "canceled": "evaluation_report"}[status]:
                getattr(instance, f"report_run_{status}")(instance.get_runs()[0])

    with pytest.raises(KeyboardInterrupt):
        run(folder, progress=Terminates())
    assert not live_version("shop") and instance.get_runs()[0].status.value == "CANCELED"
    assert [one.info.status for one in mlflow_runs("shop")] == ["KILLED"]


@pytest.mark.parametrize(
    ("toml", "problem"),
    [
        ("[gate", "valid TOML"),
        ('[retraining]\ncron = "61 4 * * *"', "61 4"),
        ('[retraining]\ncron = "0 3 15W * *"', "15W"),
        ('[features]\nwithout = ["memroy"]', "Did you mean 'memory'"),
        (None, "is gone"),
    ],
)
def test_a_broken_data_set_shows_its_error_until_it_is_mended(folder, instance, toml, problem):
    Project(instance, folder).upkeep()
    good = instance.fetch_observations(dg.AssetKey(["shop", "settings"]), 1).records[0].asset_observation.tags
    if toml:
        (folder / "ltr.toml").write_text(toml)
    else:
        folder.rename(folder.with_name("elsewhere"))
    project = Project(instance, folder)
    with pytest.raises(dg.Failure, match=problem):
        project.upkeep()
    check = last_check(instance, "settings", "settings_valid")
    assert not check.passed and problem in check.metadata["problem"].value
    assert instance.fetch_observations(dg.AssetKey(["shop", "settings"]), 1).records[0].asset_observation.tags != good
    assert bool(project.definitions.schedules) == ("cron" not in (toml or ""))

    small_dataset(folder, QUICK)
    project.upkeep()
    assert last_check(instance, "settings", "settings_valid").passed


def test_a_mistake_in_the_launchpad_is_refused_before_any_work(folder, instance):
    project = Project(instance, folder, small_dataset(folder.with_name("other"), queries=1))
    for config, problem in [
        ({"resource": "ltr_other", "seed": 1}, "Move them to ltr_shop"),
        ({"resource": "ltr_shpo", "seed": 1}, "Move them to ltr_shop"),
        ({"features": {"without": ["memroy"]}}, "Did you mean 'memory'"),
    ]:
        assert problem in failure(project.materialize("lambdamart_model", **config))
    assert not (open_dataset(folder).state / "raw_corpus").exists()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"model": {"learner": "liner"}}, "Did you mean 'linear'"),
        ({"text": {"language": "germn"}}, "Did you mean 'german'"),
        ({"features": {"custom": ["absent.py:f"]}}, "absent.py"),
    ],
)
def test_other_settings_that_only_a_late_stage_reads_are_checked_first(folder, settings, problem):
    dataset = open_dataset(folder)
    with pytest.raises(InputError, match=problem):
        check_settings(dataset, dataset.settings(settings))


@pytest.mark.parametrize("asset", ["raw_corpus", pytest.param("query_splits", marks=pytest.mark.slow)])
def test_one_bad_column_fails_its_own_check_alone(tmp_path, instance, asset):
    rows = feature_rows(10).astype({"relevance": str})
    rows.loc[3, "relevance"] = "great"
    result = Project(instance, write_dataset(tmp_path / "shop", features=rows)).materialize(asset)
    checks = result.get_asset_check_evaluations()
    assert not result.success and len(checks) >= 8 and not result.get_asset_materialization_events()
    [failed] = [check for check in checks if not check.passed]
    assert failed.check_name == "values_valid" and "line 5" in str(failed.metadata["problems"].value)


def test_a_name_gets_a_checksum_only_where_it_must(tmp_path):
    def jobs(*names):
        folders = [small_dataset(tmp_path / name, queries=1) for name in names]
        return [job.name for job in build_definitions(*folders).jobs]

    assert jobs("my-data") == ["retrain_my_data"]
    assert jobs("my-data", "my_data") == ["retrain_my_data_dbe8", "retrain_my_data"]
    assert len(set(jobs("книги") + jobs("обувь"))) == 2
    open_dataset(tmp_path / "my_data").register()
    assert jobs("my-data") == ["retrain_my_data_dbe8"]
