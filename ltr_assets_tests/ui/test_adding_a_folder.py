from click.testing import CliRunner

from ltr_assets.cli import ltr
from ltr_assets.store.datasets import known_datasets
from ltr_assets.ui.servers import definitions_state, only_ui
from ltr_assets_tests.operations import small_dataset


def test_a_running_ui_takes_up_a_folder_that_has_never_run(tmp_path):
    folder = small_dataset(tmp_path / "my-data", queries=1)
    with only_ui():
        result = CliRunner().invoke(ltr, ["ui", str(folder)])
    assert result.exit_code == 0 and result.output.strip().endswith("/asset-groups/my_data")
    assert ("my-data", folder, b"") in definitions_state()


def test_a_folder_without_tables_is_refused_and_nothing_is_added(tmp_path):
    (tmp_path / "empty").mkdir()
    result = CliRunner().invoke(ltr, ["ui", str(small_dataset(tmp_path / "shop", queries=1)), str(tmp_path / "empty")])
    assert "holds no table" in str(result.exception) and not known_datasets()
