"""Detects a collection's language, with py3langid."""

from collections.abc import Sequence
from functools import cache
from typing import Any

_LANGUAGES = {
    "bg": "bulgarian",
    "da": "danish",
    "de": "german",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "nl": "dutch",
    "nn": "norwegian",
    "no": "norwegian",
    "pt": "portuguese",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
    "uk": "ukrainian",
}
_SAMPLED_TEXTS, _SAMPLED_CHARS = 1000, 500
_LEAST_PROBABILITY, _LEAST_SHARE = 0.5, 1 / 3


def language_of(texts: Sequence[str]) -> str:
    """English, unless a sample reads as another language both as a whole and in a third of its single texts.

    The second test is for names and product titles, whose guesses scatter over many languages.
    """
    sample = [text[:_SAMPLED_CHARS] for text in texts[:: 1 + len(texts) // _SAMPLED_TEXTS] if text]
    code, probability = _identifier().classify("\n".join(sample))
    if code not in _LANGUAGES or probability < _LEAST_PROBABILITY:
        return "english"
    agreeing = sum(_identifier().classify(text)[0] == code for text in sample)
    return _LANGUAGES[code] if agreeing >= _LEAST_SHARE * len(sample) else "english"


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
