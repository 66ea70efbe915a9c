"""Text to terms."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Self

import Stemmer

from ltr_assets.errors import InputError, suggest

ENGLISH = ("english", "en", "eng", "porter")
GRAM = 4
GRAM_CHARS = 200  # n-grams catch spelling variants in headings; over whole texts they cost much and add little

# Scripts written without spaces give one term a character; phrase features then see their pairs.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
# `\w` leaves out the vowel signs of Indic scripts and Thai, and would cut their words apart.
_MARKS = "".join(chr(code) for code in range(0x300, 0x1000) if unicodedata.category(chr(code))[0] == "M")
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}][{_MARKS}]*)+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")


class Analyzer:
    """Folds case, drops stop words and stems. Safe across threads."""

    def __init__(self, language: str, stop_words: Iterable[str]) -> None:
        self.language = language
        self.stop_words = frozenset(stop_words)
        self._stemmer = None if language == "none" else Stemmer.Stemmer(language, 0)
        self._lock = threading.Lock()
        self._stem = lru_cache(maxsize=200_000)(self._stem_word)

    @classmethod
    def for_language(cls, language: str) -> Self:
        language = language.lower()
        if language == "none":
            return cls(language, ())
        try:
            Stemmer.Stemmer(language)
        except (KeyError, UnicodeError):
            hint = suggest(language, [*Stemmer.algorithms(), "none"])
            raise InputError(f"text.language = {language!r} has no stemmer. {hint}") from None
        from bm25s.tokenization import Tokenizer

        # The longer English list gives a stronger hybrid on every collection tried.
        name = "en_plus" if language in ENGLISH else language
        try:
            return cls(language, Tokenizer(stopwords=name).stopwords)
        except ValueError:  # bm25s has lists for fewer languages than Snowball has stemmers
            return cls(language, ())

    def terms(self, text: str) -> list[str]:
        stem, stop_words = self._stem, self.stop_words
        return [stem(word) for word in _words(text) if word not in stop_words]

    def grams(self, text: str) -> list[str]:
        """Character n-grams of the text's opening, across word boundaries."""
        joined = f" {' '.join(word for word in _words(text[:GRAM_CHARS]) if word not in self.stop_words)} "
        return [joined[start : start + GRAM] for start in range(len(joined) - GRAM + 1)]

    def _stem_word(self, word: str) -> str:
        with self._lock:
            return self._stemmer.stemWord(word) if self._stemmer else word


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())
