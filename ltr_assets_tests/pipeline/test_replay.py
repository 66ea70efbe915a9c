"""The evaluation's check that serving gives what was scored."""

import pytest

from ltr_assets.errors import LtrError
from ltr_assets.pipeline.replay import replay
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets_tests.bundles import table_model, vector_model
from ltr_assets_tests.support import build_of


@pytest.fixture(params=[vector_model, table_model])
def replayed(request, monkeypatch):
    model = request.param()
    monkeypatch.setenv("LTR_HOME", str(model.home))
    build, ranker = build_of(model.source), BundleRanker(model.folder)
    replay(build, ranker, model.test)
    return build, ranker, model.test.copy()


def test_one_wrong_score_is_found(replayed):
    build, ranker, test = replayed
    test.loc[3, "model"] += 0.001
    with pytest.raises(LtrError, match="differently from the evaluation"):
        replay(build, ranker, test)


def test_one_wrong_feature_value_is_found(replayed, monkeypatch):
    build, ranker, test = replayed
    features = ranker.features

    def skewed(request):
        event, matrix = features(request)
        matrix[0, 0] += 0.1
        return event, matrix

    monkeypatch.setattr(ranker, "features", skewed)
    with pytest.raises(LtrError, match="bm25 has other values"):
        replay(build, ranker, test)
