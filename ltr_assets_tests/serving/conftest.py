import pytest

from ltr_assets_tests.bundles import text_model
from ltr_assets_tests.servers import client_of


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """For tests that change nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(tmp_path_factory.mktemp("home")))
        return client_of(text_model())
