"""Searches for a known document, made from its title. Judged queries seldom hold any, but searchers type them."""

import numpy as np
import pandas as pd

from ltr_assets.schema import Corpus, query_identity

EXACT, DAMAGED = "exact", "damaged"
_LEAST_WORDS_TO_DROP_ONE = 3
_LEAST_LETTERS_TO_MISTYPE = 4
_MOST_TITLE_CHARS = 300
_OPENING_WORDS = (8, 20)


def headings(documents: pd.DataFrame) -> pd.Series:
    """Each document's title, or where the collection has none its text. Empty where that is missing."""
    name = next((name for name in ("title", "text") if name in documents and documents[name].notna().any()), None)
    return documents[name].fillna("") if name else pd.Series("", documents.index, dtype="str")


def title_queries(corpus: Corpus, count: int, *, held_out: bool) -> pd.DataFrame:
    """For `count` documents, the title as it is and damaged: `query`, `kind`, the document's `row`, and `date`.

    Training and the gate, which asks for `held_out` ones, draw from opposite ends of one order of the documents.
    """
    texts, rng = headings(corpus.documents), np.random.default_rng(int(held_out))
    order = np.random.default_rng(0).permutation(np.flatnonzero(texts.str.len() > 1))
    has_titles, made = texts.name == "title", []
    for row in (order[::-1] if held_out else order)[:count]:
        words = texts.iloc[row][:_MOST_TITLE_CHARS].split()
        if not has_titles and len(words) > _OPENING_WORDS[1]:
            words = words[: rng.integers(*_OPENING_WORDS)]
        made.append((" ".join(words), EXACT, row))
        if (changed := damaged(words, rng)) != words:
            made.append((" ".join(changed), DAMAGED, row))
    queries = pd.DataFrame(made, columns=["query", "kind", "row"]).astype({"query": "str", "row": int})
    if corpus.clicks is not None:  # for a title that searchers did type, the log says what they want
        queries = queries[~queries["query"].map(query_identity).isin(corpus.clicks["query"].cat.categories)]
        queries = queries.reset_index(drop=True)
    dates = [table["date"].max() for table in (corpus.documents, corpus.queries) if "date" in table]
    # They are asked when every document exists, on a day that is the same in every run.
    return queries.assign(date=max(filter(pd.notna, dates), default=pd.NaT))


def damaged(words: list[str], rng: np.random.Generator) -> list[str]:
    """The words with one missing or mistyped. A title that is too short for either stays as it is."""
    long = [place for place, word in enumerate(words) if len(word) >= _LEAST_LETTERS_TO_MISTYPE]
    if len(words) >= _LEAST_WORDS_TO_DROP_ONE and (not long or rng.random() < 0.5):
        place = rng.integers(len(words))
        return words[:place] + words[place + 1 :]
    if not long:
        return words
    place = rng.choice(long)
    word, at = words[place], rng.integers(1, len(words[place]) - 1)
    slips = ("", word[at] * 2, word[rng.integers(len(word))])
    typed = [word[:at] + slip + word[at + 1 :] for slip in slips]
    typed.append(word[:at] + word[at + 1] + word[at] + word[at + 2 :])
    return [*words[:place], typed[rng.integers(len(typed))], *words[place + 1 :]]


def stand_in_vectors(documents: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Vectors for title queries where the user supplies all vectors, so that no title can be encoded.

    Each is the document's own, blurred with a random one of the real `queries`. Both must have unit length.
    """
    rng = np.random.default_rng(0)
    blur = queries[rng.integers(len(queries), size=len(documents))]
    return documents + rng.uniform(0.5, 1.5, (len(documents), 1)) * blur


def has_title_of(documents: pd.DataFrame, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Whether each document at `rows` has the title of the one at `wanted`. Any that has it is a right answer."""
    texts = headings(documents)
    return texts.iloc[rows].str.lower().to_numpy() == texts.iloc[wanted].str.lower().to_numpy()
