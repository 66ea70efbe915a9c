import pytest
from fastapi.testclient import TestClient

from ltr_assets.serving.app import create_app
from ltr_assets.serving.live_model import LiveModel
from ltr_assets_tests.bundles import text_model


@pytest.fixture(scope="module")
def client():
    app = create_app(LiveModel(lambda: text_model().folder))
    with TestClient(app, "http://127.0.0.1") as opened:
        yield opened
