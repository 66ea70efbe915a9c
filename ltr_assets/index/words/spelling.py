"""Corrects a query's typing errors with the words of the collection."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from string import ascii_lowercase

from ltr_assets.index.words.folding import folded

_SHORTEST, _LONGEST = 4, 24
# A wrong first letter is rare, and of 25 wrong letters any one is far less likely than a dropped or swapped one.
_FIRST_LETTER_ODDS, _WRONG_LETTER_ODDS = 0.1, 0.1
_SHORTEST_HALF = 3
_COMMON_WORDS = 55_000  # a rarer word of the dictionary is more likely to be a slip
_DICTIONARIES = {
    **{"arabic": "ar", "dutch": "nl", "english": "en", "french": "fr", "german": "de", "italian": "it"},
    **{"portuguese": "pt", "russian": "ru", "spanish": "es", "porter": "en", "eng": "en"},
}


@cache
def common_words(language: str) -> frozenset[str]:
    """Words that are right although no document has them. Else `couch` would become `pouch` in a shop of sofas."""
    from spellchecker import SpellChecker

    if (code := _DICTIONARIES.get(language, language)) not in SpellChecker.languages():
        return frozenset()
    counted = Counter(SpellChecker(code).word_frequency.dictionary).most_common(_COMMON_WORDS)
    return frozenset(folded(word) for word, _ in counted if len(word) >= _SHORTEST and word.isalpha())


def correction(word: str, counts: Mapping[str, int]) -> str | None:
    """The likeliest known word one keystroke away, or else two known words with a space between them."""
    if not (_SHORTEST <= len(word) <= _LONGEST and word.isalpha()):
        return None
    near = [
        (counts[edited] * odds * (1 if edited[0] == word[0] else _FIRST_LETTER_ODDS), edited)
        for edited, odds in _edits(word)
        if counts.get(edited)
    ]
    near = near or [
        (min(counts[word[:cut]], counts[word[cut:]]), f"{word[:cut]} {word[cut:]}")
        for cut in range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1)
        if counts.get(word[:cut]) and counts.get(word[cut:])
    ]
    return max(near)[1] if near else None


def _edits(word: str) -> Iterator[tuple[str, float]]:
    """What may have been meant, each with the odds of the slip that would give `word`."""
    # The letters of a small alphabet lie within one block of 128 code points.
    block = ord(max(word)) // 128 * 128
    letters = ascii_lowercase if word.isascii() else [chr(code) for code in range(block, block + 128)]
    for place in range(len(word) + 1):
        before, after = word[:place], word[place:]
        yield from ((before + letter + after, 1) for letter in letters)
        if after:
            yield before + after[1:], 1 if before.endswith(after[0]) else _WRONG_LETTER_ODDS
            yield before + after[1:2] + after[0] + after[2:], 1
            yield from ((before + letter + after[1:], _WRONG_LETTER_ODDS) for letter in letters)
