"""A data set's tables in Python, as a run would read them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ltr_assets.schema import Corpus
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.splits import assign_splits
from ltr_assets.store.datasets import open_dataset


def read_dataset(dataset: str | os.PathLike[str] | None = None, settings: Mapping[str, Any] | None = None) -> Corpus:
    """The validated tables, with each query's `split`. The arguments are those of `run`; nothing is trained."""
    opened = open_dataset(dataset, settings)
    chosen = opened.settings(settings)
    corpus = read_corpus(opened.source, chosen)
    splits, _ = assign_splits(corpus.queries, chosen.split)
    return replace(corpus, queries=corpus.queries.assign(split=np.asarray(splits, str)))
