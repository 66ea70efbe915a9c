import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from ltr_assets_tests.browser import page  # noqa: F401  (a fixture for every test)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored. Dagster copies that to SIGTERM, and servers would inherit both.
signal.signal(signal.SIGINT, signal.default_int_handler)

REPOSITORY = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data():
    folder = (REPOSITORY / os.environ.get("LTR_TEST_DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("the public collections are absent; set LTR_TEST_DATA to their folder")
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets its own LTR_HOME, and none of the developer's own servers."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("LTR_HOME", str(folder))
    for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    return folder
