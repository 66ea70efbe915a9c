"""A collection's language, going by its stop words."""

from collections import Counter
from collections.abc import Sequence

from ltr_assets.index.analyzer import Analyzer

_LANGUAGES = (
    *("danish", "dutch", "french", "german", "italian", "norwegian", "portuguese", "russian", "spanish"),
    *("swedish", "turkish"),
)
_SAMPLED_TEXTS, _SAMPLED_CHARS = 1000, 500
# A few words such as `de` and `die` occur in English names too.
_LEAST_DIFFERENT, _LEAST_SHARE = 8, 0.05


def language_of(texts: Sequence[str]) -> str:
    """English, unless another language's stop words are clearly commoner, or most words are Cyrillic."""
    split = Analyzer.for_language("none").terms
    sample = texts[:: 1 + len(texts) // _SAMPLED_TEXTS]
    counts = Counter(word for text in sample for word in split(text[:_SAMPLED_CHARS]))
    # Titles may have no stop word at all.
    if 2 * sum(count for word, count in counts.items() if "а" <= word[0] <= "я") > counts.total():
        return "russian"
    found = {name: Analyzer.for_language(name).stop_words & counts.keys() for name in ("english", *_LANGUAGES)}
    uses = {name: sum(counts[word] for word in words) for name, words in found.items()}
    best = max(uses, key=uses.__getitem__)
    is_clear = len(found[best]) >= _LEAST_DIFFERENT and uses[best] >= _LEAST_SHARE * counts.total()
    return best if is_clear else "english"
