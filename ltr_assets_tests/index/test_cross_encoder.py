import numpy as np
import pytest

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.errors import InputError
from ltr_assets.index.encoder import cache as encoder_cache
from ltr_assets.index.encoder.cross_encoder import load_cross_encoder, prepare_cross_encoder

pytestmark = pytest.mark.slow

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUERY = "do I need a visa to change planes in London"
TEXTS = ["Transit visas at Heathrow, London: who needs one", "Visa fees for Peru", "", "Knead the dough. " * 900]


@pytest.mark.parametrize(("has_gpu", "engine"), [(False, "ONNX Runtime int8"), (True, "sentence-transformers")])
def test_scores_follow_sentence_transformers_and_ignore_their_batch(has_gpu, engine, tmp_path, monkeypatch):
    from sentence_transformers import CrossEncoder

    monkeypatch.setattr(encoder_cache, "_has_gpu", lambda: has_gpu)
    prepare_cross_encoder(EncoderSettings(model=MODEL), tmp_path)
    model = load_cross_encoder(tmp_path)
    scores = model.score(QUERY, TEXTS)
    expected = CrossEncoder(MODEL).predict([(QUERY, text) for text in TEXTS])
    assert model.engine == engine
    np.testing.assert_allclose(scores, expected, atol=0.03 * np.ptp(expected))
    assert scores.tolist() == [model.score(QUERY, [text])[0] for text in TEXTS]
    assert model.score(QUERY, []).shape == (0,)


def test_an_embedding_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a cross-encoder"):
        prepare_cross_encoder(EncoderSettings(), tmp_path)
