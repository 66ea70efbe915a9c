"""Splits folded text into words, so that `QX-500B`, `qx500b` and `qx 500 b` have words in common."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

# Korean has spaces, but attaches particles to its words. Line_Break=SA is Thai, Lao, Khmer and Burmese.
_UNSPACED = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Line_Break=SA}]&&[\p{L}\p{M}]]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
_PLAIN = rf"(?:{_LETTER}|\d)+"
_PIECE = regex.compile(
    rf"(?V1)(?P<unspaced>{_UNSPACED}+)"
    rf"|(?:^\.)?{_PLAIN}(?:(?:[-_./&']|(?<=\d),(?=\d)){_PLAIN})*(?:\+\+|[+#](?!\w))?"
    r"|[\p{Sc}%\p{Emoji_Presentation}]"
)
_PART = regex.compile(
    r"(?<![\d/])\d\d?/\d\d?(?![\d/])|\d+(?:\.\d+)?|\b\p{L}[+#]+$|[\p{L}\p{M}]+|[\p{Sc}%\p{Emoji_Presentation}]"
)
_CHARACTER = regex.compile(r"\X")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_ENGLISH_CLITIC = re.compile(r"'(?:s|d|m|ll|re|ve)$")
_LONGEST_JOINED = 24  # anything longer is an address or a path, which nobody types as one word


class Word(NamedTuple):
    """`joined` marks the closed-up form of a compound. Its parts follow it."""

    text: str
    joined: bool = False


def words_of(chunk: str, stop_words: frozenset[str]) -> Iterator[Word]:
    """The words of a text that has no white space. A stop word such as `don't` stays whole."""
    bare = chunk.rstrip('.,;:!?)"').lstrip('("')
    if bare.isascii() and (bare.isalpha() or bare.isdigit()):  # as nearly all are
        yield Word(bare)
        return
    for piece in _PIECE.finditer(chunk):
        if piece["unspaced"]:
            yield from _characters_and_pairs(piece[0])
        elif (compound := _ENGLISH_CLITIC.sub("", piece[0])) in stop_words:
            yield Word(compound)
        else:
            yield from _whole_and_parts(compound, stop_words)


def _whole_and_parts(compound: str, stop_words: frozenset[str]) -> Iterator[Word]:
    compound = _THOUSANDS_COMMA.sub("", compound).replace(",", ".")
    parts = _PART.findall(compound)
    joined = "".join(parts)
    if len(parts) > 1 or compound != joined:
        # The symbols of `.net` and `disney+` tell them from `net` and `disney`.
        joined = "." * compound.startswith(".") + joined.rstrip("+#") + compound[len(compound.rstrip("+#")) :]
        is_elision = "'" in compound and compound.partition("'")[0] in stop_words  # as in l'homme
        if len(joined) <= _LONGEST_JOINED and not is_elision:
            yield Word(joined, joined=True)
    yield from map(Word, parts)


def _characters_and_pairs(run: str) -> Iterator[Word]:
    """Where no space shows a word's end, pairs of characters find it without a dictionary."""
    characters = _CHARACTER.findall(run)
    for first, second in pairwise(characters):
        yield Word(first)
        yield Word(first + second, joined=True)
    yield Word(characters[-1])
