"""Turns documents and queries into the terms that are indexed and searched."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, Self

import regex
import Stemmer

from ltr_assets.errors import InputError, suggest
from ltr_assets.index.words.folding import folded, with_short_units, without_markup
from ltr_assets.index.words.spelling import common_words, correction
from ltr_assets.index.words.splitting import words_of
from ltr_assets.index.words.terms import MINOR

ENGLISH = ("english", "en", "eng", "porter")
UNSTEMMED = ("none", "bulgarian", "ukrainian")  # Snowball has no stemmer for these two
GRAM = 4
GRAM_CHARS = 200  # n-grams catch spelling variants in headings; over whole texts they cost much and add little

# Stop words count, a little, where they may be a name: at the start of a document, and in a short query.
_HEADING_WORDS, _SHORT_QUERY_WORDS = 10, 3
# The English list has these as halves of contractions, which stay whole here.
_NO_STOP_WORDS = frozenset({"d", "m", "o", "s", "t", "y", "ma", "don", "won", "haven"})
_MOST_CORRECTED_WORDS = 32
_LONGEST_COUNTED_NUMBER = 4  # longer ones are many, and are never corrected
_PLAIN_WORD = regex.compile(r"[\p{L}\p{M}\p{N}\p{Cf}]+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")


class Analyzer:
    """Folds, splits and stems. Safe across threads.

    `word_counts` are the collection's words, and `common_words` the language's. Any other may be a typing error.
    """

    RULES = 2
    """A bundle names its rules. Any change to the terms of a text needs a new number, and the old rules kept."""

    def __init__(
        self,
        language: str,
        stop_words: Iterable[str],
        word_counts: Mapping[str, int] | None = None,
        common_words: Iterable[str] = (),
    ) -> None:
        self.language, self.stop_words = language, frozenset(stop_words)
        self.word_counts, self._common_words = word_counts or {}, frozenset(common_words)
        self._meant = lru_cache(maxsize=10_000)(self._meant_by)
        # One search asks for them for every field, and for the history.
        self.query_terms = lru_cache(maxsize=16)(self._query_terms)
        self._stemmer = None if language in UNSTEMMED else Stemmer.Stemmer(language, 0)
        self._lock = threading.Lock()
        self._content, self._minor = _Remembered(self._content_terms), _Remembered(self._minor_terms)

    @classmethod
    def fit(cls, language: str, texts: Iterable[str] = ()) -> Self:
        language = language.lower()
        analyzer = cls(language, stop_words_of(language))
        return cls(language, analyzer.stop_words, analyzer._count_words(texts), common_words(language))

    @staticmethod
    def load(saved: Mapping[str, Any]) -> "Analyzer":
        kind = {each.RULES: each for each in (Analyzer, FirstAnalyzer)}[saved["rules"]]
        return kind(saved["language"], saved["stop_words"], saved.get("word_counts"), saved.get("common_words", ()))

    def saved(self) -> dict[str, Any]:
        words = {"stop_words": sorted(self.stop_words), "word_counts": self.word_counts}
        return {"rules": self.RULES, "language": self.language, **words, "common_words": sorted(self._common_words)}

    def terms(self, text: str) -> list[str]:
        """A document's terms."""
        chunks = _chunks(text)
        return [*self._content.of(chunks), *self._minor.of(chunks[:_HEADING_WORDS])]

    def _query_terms(self, query: str) -> list[str]:
        """The terms as typed, then those of other spellings. A word may be new and right, so it is never dropped."""
        chunks = _chunks(query)
        content = [chunk for chunk in chunks if self._content[chunk]]
        minor = self._minor.of(chunks) if len(content) <= _SHORT_QUERY_WORDS else ()
        meant = " ".join(filter(None, map(self._meant, _PLAIN_WORD.findall(query)[:_MOST_CORRECTED_WORDS]))).split()
        closed_up = [
            first + second
            for first, second in pairwise(chunks)
            if self.word_counts.get(first + second) and self._content[first] and self._content[second]
        ]
        return [*self._content.of(content), *self._content.of([*meant, *closed_up]), *minor]

    def corrected(self, query: str) -> str:
        """The query with each typing error replaced, for a model that reads it as a whole."""
        return _PLAIN_WORD.sub(lambda word: self._meant(word[0]) or word[0], query, count=_MOST_CORRECTED_WORDS)

    def grams(self, text: str) -> list[str]:
        """Character n-grams of the start of the text, across word boundaries."""
        joined = f" {' '.join(word for word in self._heading(text) if word not in self.stop_words)} "
        return [joined[start : start + GRAM] for start in range(len(joined) - GRAM + 1)]

    def _meant_by(self, typed: str) -> str | None:
        word, known = folded(typed), self.word_counts
        is_right = word in known or word in self._common_words or word in self.stop_words or self._stem(word) in known
        return None if is_right or not known else correction(word, known)

    def _heading(self, text: str) -> list[str]:
        heading = folded(without_markup(text).lstrip()[:GRAM_CHARS])
        return _ASCII_WORD.findall(heading) if heading.isascii() else _PLAIN_WORD.findall(heading)

    def _content_terms(self, chunk: str) -> tuple[str, ...]:
        words = words_of(chunk, self.stop_words)
        return tuple(self._stem(word) for word, joined in words if joined or word not in self.stop_words)

    def _minor_terms(self, chunk: str) -> tuple[str, ...]:
        words = words_of(chunk, self.stop_words)
        return tuple(MINOR + word for word, joined in words if word in self.stop_words and not joined)

    def _stem(self, word: str) -> str:
        with self._lock:
            return self._stemmer.stemWord(word) if self._stemmer else word

    def _count_words(self, texts: Iterable[str]) -> dict[str, int]:
        """Stems and joined forms count 0: they are no errors, and no corrections either."""
        counts: Counter[str] = Counter()
        chunks = chain.from_iterable(map(str.split, map(folded, map(without_markup, texts))))
        for chunk, count in Counter(chunks).items():
            for word, joined in words_of(chunk, self.stop_words):
                if word.isalpha() or len(word) <= _LONGEST_COUNTED_NUMBER:
                    counts[word] += 0 if joined else count
        return dict.fromkeys(map(self._stem, counts), 0) | counts


class FirstAnalyzer(Analyzer):
    """The rules that bundles of format 1 were trained with: lower case, no stop words, stems."""

    RULES = 1
    _UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    _MARKS = "".join(chr(code) for code in range(0x300, 0x1000) if unicodedata.category(chr(code))[0] == "M")
    _WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}][{_MARKS}]*)+")

    def terms(self, text: str) -> list[str]:
        return [self._stem(word) for word in self._words(text) if word not in self.stop_words]

    _query_terms = terms  # type: ignore[assignment]

    def _heading(self, text: str) -> list[str]:
        return self._words(text[:GRAM_CHARS])

    def _words(self, text: str) -> list[str]:
        return self._WORD.findall(unicodedata.normalize("NFKC", text).lower())


class _Remembered(dict[str, tuple[str, ...]]):
    """The terms of short chunks. Most chunks of a text have been seen before, and then cost one look-up."""

    _LONGEST_CHUNK, _MOST_CHUNKS = 24, 200_000

    def __init__(self, analyze: Callable[[str], tuple[str, ...]]) -> None:
        self._analyze = analyze

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        terms = self._analyze(chunk)
        if len(self) >= self._MOST_CHUNKS:
            self.clear()
        if len(chunk) <= self._LONGEST_CHUNK:
            self[chunk] = terms
        return terms

    def of(self, chunks: Iterable[str]) -> Iterable[str]:
        return chain.from_iterable(map(self.__getitem__, chunks))


def _chunks(text: str) -> list[str]:
    return with_short_units(folded(without_markup(text))).split()


def stop_words_of(language: str) -> set[str]:
    if language in UNSTEMMED:
        return set()
    try:
        Stemmer.Stemmer(language)
    except (KeyError, UnicodeError):
        hint = suggest(language, [*Stemmer.algorithms(), "none"])
        raise InputError(f"text.language = {language!r} has no stemmer. {hint}") from None
    from bm25s.tokenization import Tokenizer

    if language in ENGLISH:  # the longer English list gives a stronger hybrid on every collection tried
        return {*Tokenizer(stopwords="en_plus").stopwords, "can't"} - _NO_STOP_WORDS
    try:
        return set(map(folded, Tokenizer(stopwords=language).stopwords))
    except ValueError:  # bm25s has lists for fewer languages than Snowball has stemmers
        return set()
