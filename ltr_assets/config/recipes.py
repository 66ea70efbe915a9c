"""What the thorough recipe adds to the settings."""

from ltr_assets.config import Settings
from ltr_assets.config.encoder import EncoderSettings

SECOND_ENCODER, CROSS_ENCODER = "second_encoder", "cross_encoder"
"""The two feature families that run a model of their own."""

_THOROUGH_ENCODER = EncoderSettings(model="intfloat/e5-small-v2", query_prompt="query: ", document_prompt="passage: ")
_THOROUGH_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def second_encoder_of(settings: Settings) -> EncoderSettings | None:
    features = settings.features
    if SECOND_ENCODER in features.without or not (features.second_encoder or settings.recipe == "thorough"):
        return None
    name = features.second_encoder or _THOROUGH_ENCODER.model
    chosen = _THOROUGH_ENCODER if name == _THOROUGH_ENCODER.model else EncoderSettings(model=name)
    prompts = {"query_prompt": features.second_query_prompt, "document_prompt": features.second_document_prompt}
    given = {setting: prompt for setting, prompt in prompts.items() if prompt is not None}
    return chosen.model_copy(update=given | _engine(settings))


def cross_encoder_of(settings: Settings) -> EncoderSettings | None:
    name = settings.features.cross_encoder or (_THOROUGH_CROSS_ENCODER if settings.recipe == "thorough" else None)
    if not name or CROSS_ENCODER in settings.features.without:
        return None
    return EncoderSettings(model=name).model_copy(update=_engine(settings))


def runs_further_models(settings: Settings) -> bool:
    return bool(second_encoder_of(settings) or cross_encoder_of(settings))


def _engine(settings: Settings) -> dict[str, str]:
    """All models run as the first encoder does, so `engine = "onnx"` gives a bundle that needs no torch."""
    return settings.encoder.model_dump(include={"engine", "precision"})
