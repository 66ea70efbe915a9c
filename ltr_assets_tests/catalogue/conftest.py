import pytest

from ltr_assets import Ranker
from ltr_assets_tests.bundles import text_model, vector_model


@pytest.fixture
def ranker():
    """The text model, with a store of changes in this test's own home."""
    return Ranker.load(text_model().folder)


@pytest.fixture
def vector_ranker():
    return Ranker.load(vector_model().folder)
