"""A generated data set about household gear, so that the graph runs with no data. It proves only the plumbing.

A grade follows from hidden properties: the topic, the document's quality, and how much the query needs fresh
results. Features see them with noise: text varies and strays off topic, and authority only hints at quality.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ltr_assets.config.data import SyntheticSettings
from ltr_assets.errors import InputError
from ltr_assets.schema import PAIR, Corpus

Scorer = Callable[[Corpus], pd.DataFrame]

_THINGS = (
    *("road bike", "coffee machine", "tent", "laptop", "dishwasher", "bass guitar", "camera", "kayak"),
    *("lawn mower", "sewing machine", "telescope", "printer", "fish tank", "treadmill", "wifi router", "drone"),
    *("heat pump", "record player", "chainsaw", "smart watch", "pizza oven", "vacuum cleaner", "scooter", "piano"),
    *("solar panel", "projector", "snowboard", "baby stroller", "water filter", "greenhouse"),
)
# Each need, as queries put it and as titles do.
_NEEDS = (
    (("how to clean a {}", "{} cleaning", "wash a dirty {}"), ("Cleaning your {}", "Keep a {} spotless")),
    (("how to repair a {}", "{} not working", "fix a broken {}"), ("Repairing a {}", "Common {} faults")),
    (("which {} to buy", "best {}", "choosing a {}"), ("A {} buying guide", "Our favourite {} models")),
    (("how to set up a {}", "{} installation", "first steps with a {}"), ("Setting up a {}", "Your new {}, day one")),
    (("{} price", "cheap {} deals", "what does a {} cost"), ("What a {} costs", "Saving money on a {}")),
    (("is a {} safe", "{} safety", "{} accident risks"), ("Using a {} safely", "Hazards of a {}")),
    (("how to store a {}", "{} storage", "put a {} away for winter"), ("Storing a {}", "Where to keep a {}")),
    (("how to sell a {}", "{} resale value", "trade in a used {}"), ("Selling your {}", "The second-hand {} market")),
)
_FRESH_WORDS = (" this year", " latest advice", " right now")
_OTHER_WORDS = ("", " for beginners", " at home")
_OPENINGS = ("Notes from a workshop.", "A short checklist.", "Answers to readers.", "Step by step.", "An overview.")
_DOCUMENTS_A_THING = 56
_FIRST_DAY, _DAYS = np.datetime64("2020-01-01"), 2192


def generate(settings: SyntheticSettings, scorer: Scorer | None = None) -> Corpus:
    """The data set. Grading by `text` needs a `scorer` that gives the candidates' `bm25` and `cosine`."""
    rng = np.random.default_rng(settings.seed)
    documents, queries = _documents(rng), _queries(rng, settings.queries)
    query, doc = _candidates(rng, queries, documents)
    asked, shown = queries.iloc[query].reset_index(drop=True), documents.iloc[doc].reset_index(drop=True)
    candidates = pd.DataFrame({"query_id": asked["query_id"], "doc_id": shown["doc_id"]})

    topic = (asked["thing"] == shown["thing"]) * np.where(asked["need"] == shown["need"], 1.0, 0.6)
    merit = (1 - asked["freshness"]) * shown["quality"] + asked["freshness"] * shown["recency"]
    worth = topic * merit + rng.normal(0, 0.04, len(candidates))
    corpus = Corpus(
        documents=documents[["doc_id", "title", "text", "date", "authority"]],
        queries=queries[["query_id", "query"]],
        judgments=candidates.assign(relevance=np.digitize(worth, [0.33, 0.45, 0.6]).astype(float)),
        candidates=candidates,
        notes={"synthetic": True, "grading": settings.grading},
    )
    if settings.grading == "hidden":
        return corpus
    if scorer is None:
        raise InputError('synthetic.grading = "text" needs BM25 and cosine, so it works in `ltr run` alone.')
    return replace(corpus, judgments=_graded_by_text(scorer(corpus)))


def _documents(rng: np.random.Generator) -> pd.DataFrame:
    count = len(_THINGS) * _DOCUMENTS_A_THING
    thing, need = np.arange(count) // _DOCUMENTS_A_THING, np.arange(count) % len(_NEEDS)
    quality, day = rng.random(count), rng.integers(_DAYS, size=count)

    def heading(need: np.integer, thing: np.integer) -> str:
        return str(rng.choice(_NEEDS[need][1])).format(_THINGS[thing])

    strays = zip(rng.integers(len(_NEEDS), size=count), thing, strict=True)
    return pd.DataFrame(
        {
            "doc_id": [f"d{number:04}" for number in range(count)],
            "title": [heading(*topic) for topic in zip(need, thing, strict=True)],
            "text": [f"{rng.choice(_OPENINGS)} See also: {heading(*stray).lower()}." for stray in strays],
            "date": (_FIRST_DAY + day).astype("datetime64[us]"),
            "authority": np.clip(quality + rng.normal(0, 0.12, count), 0, 1).round(3),
            "thing": thing,
            "need": need,
            "quality": quality,
            "recency": day / _DAYS,
        }
    )


def _queries(rng: np.random.Generator, count: int) -> pd.DataFrame:
    shape = (len(_THINGS), len(_NEEDS), len(_NEEDS[0][0]), len(_OTHER_WORDS))
    drawn = rng.choice(np.prod(shape), count, replace=bool(count > np.prod(shape)))
    thing, need, phrasing, ending = np.unravel_index(drawn, shape)
    freshness = rng.beta(1.2, 2.0, count)
    says_so = rng.random(count) < freshness
    texts = [
        _NEEDS[need[row]][0][phrasing[row]].format(_THINGS[thing[row]])
        + (_FRESH_WORDS if says_so[row] else _OTHER_WORDS)[ending[row]]
        for row in range(count)
    ]
    ids = [f"q{number:04}" for number in range(count)]
    return pd.DataFrame({"query_id": ids, "query": texts, "thing": thing, "need": need, "freshness": freshness})


def _candidates(rng: np.random.Generator, queries: pd.DataFrame, documents: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """10 to 50 documents a query, as row numbers: most about its thing, some about its need alone."""
    things, needs = documents["thing"].to_numpy(), documents["need"].to_numpy()
    sizes, chosen = rng.integers(10, 51, len(queries)), []
    for thing, need, size in zip(queries["thing"], queries["need"], sizes, strict=True):
        weights = np.where(things == thing, 40.0, 0.1) * np.where(needs == need, 8, 1)
        chosen.append(rng.choice(len(documents), size, replace=False, p=weights / weights.sum()))
    return np.repeat(np.arange(len(queries)), sizes), np.concatenate(chosen)


def _graded_by_text(scores: pd.DataFrame) -> pd.DataFrame:
    """Both scores high gives 3; high and middling 2; both middling, or one high alone, 1."""
    places = scores.groupby("query_id")[["bm25", "cosine"]].rank(pct=True)
    levels = np.digitize(places, [0.5, 0.75], right=True).sum(axis=1)
    return scores[PAIR].assign(relevance=np.maximum(levels - 1, 0).astype(float)).reset_index(drop=True)
