"""The thorough recipe: a second encoder, and a cross-encoder on the first model's top candidates."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

from ltr_assets.config import Settings
from ltr_assets.config.recipes import cross_encoder_of, second_encoder_of
from ltr_assets.index.encoder.cross_encoder import CrossEncoder
from ltr_assets.index.vectors.by_text import VectorsByText
from ltr_assets.pipeline.evaluation import evaluation_summary
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets_tests.evaluation.shops import embedded, one_query_a_product_shop, write_shop
from ltr_assets_tests.support import build_of


def test_the_recipe_fills_in_only_what_the_settings_leave_open():
    def models(**features):
        settings = Settings().updated({"recipe": "thorough", "encoder": {"engine": "onnx"}, "features": features})
        return second_encoder_of(settings), cross_encoder_of(settings)

    second, cross = models()
    assert (second.document_prompt, second.engine, cross.engine) == ("passage: ", "onnx", "onnx")
    second, cross = models(second_encoder="mine", second_query_prompt="ask: ", without=["cross_encoder"])
    assert (second.model, second.query_prompt, second.document_prompt, cross) == ("mine", "ask: ", None, None)
    assert second_encoder_of(Settings()) is cross_encoder_of(Settings()) is None


def test_a_new_text_is_encoded_once_and_a_stored_one_never(tmp_path):
    stored, encoded = ["red sofa", "lamp", "red sofa"], []
    VectorsByText.save(tmp_path, stored, embedded(stored))
    vectors = VectorsByText(tmp_path, lambda texts: encoded.extend(texts) or embedded(texts))
    for texts in (["lamp", "blue sofa", "red sofa", "blue sofa"], ["blue sofa"]):
        assert np.array_equal(vectors.of(texts), embedded(texts))
    assert encoded == ["blue sofa"]


@pytest.mark.slow
def test_the_recipe_from_training_to_changed_documents(tmp_path, monkeypatch):
    folder = write_shop(tmp_path / "shop", *one_query_a_product_shop(queries=50))
    settings = {"recipe": "thorough", "features": {"cross_encoder_depth": 4}}
    build = build_of(folder, **settings)
    summary, bundle = evaluation_summary(build), build.folder(lambdamart_model)
    assert f"{summary['latency_ms']:,.0f} ms" in summary["verdict"]["message"]
    assert "thorough" not in summary["verdict"]["message"]

    test, first = (
        feature_table(build, "test"),
        lgb.Booster(model_file=bundle / "features/cross_encoder/first_model.txt"),
    )
    place = (
        pd.Series(first.predict(test[first.feature_name()])).groupby(test["query_id"]).rank("first", ascending=False)
    )
    assert test["cross_encoder"].notna().equals(place <= 4)

    ranker, plain = BundleRanker(bundle), lgb.Booster(model_file=bundle / "lambdamart_model.txt")
    assert np.array_equal(plain.predict(test[plain.feature_name()]), ranker.score_rows(test))

    def opinions(*candidates):
        results = ranker.explain("oak desk", candidates, vector=embedded(["oak desk"])[0])
        return {one.doc_id: np.array([one.features["second_cosine"], one.features["cross_encoder"]]) for one in results}

    desk = {"title": "<b>Oak</b> desk", "vector": embedded(["oak desk"])[0]}
    before, changed = opinions("d1", desk | {"doc_id": "new"}), opinions(desk | {"doc_id": "d1"})
    assert np.array_equal(changed["d1"], before["new"]) and (changed["d1"] > before["d1"]).all()

    scored, score = [], CrossEncoder.score
    monkeypatch.setattr(CrossEncoder, "score", lambda *arguments: scored.append(arguments[1]) or score(*arguments))
    Build.forget(build.dataset, "again")
    again = build_of(folder, **settings)
    assert feature_table(again, "test").equals(test) and not scored
    assert evaluation_summary(again)["titles"] == summary["titles"]
    replayed, timed = scored[: len(scored) // 2], scored[len(scored) // 2 :]
    assert replayed == timed and 0 < len(timed) <= 8, "only the replay and latency_ms go past the cache"
