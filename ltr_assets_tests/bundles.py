"""Small trained bundles, each made once a process, with the scores that their evaluation saw."""

import atexit
import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from ltr_assets import Ranker
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.ladder import ladder
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets_tests.evaluation.shops import embedded
from ltr_assets_tests.support import build_of, synthetic_tables, write_dataset

HOSTILE_TITLE = "<script>alert(1)</script><img src=x onerror=alert(2)> [red]kayak[/red] \x1b[31m=1+1"
CUSTOM_FUNCTION = """
def title_words(query, documents):
    return [len((document["title"] or "").split()) for document in documents]
"""


@dataclass
class Trained:
    """`test` has the test queries' candidates, with the evaluation's scores in `baseline` and `model`."""

    home: Path
    source: Path
    folder: Path
    queries: pd.DataFrame
    test: pd.DataFrame

    @cached_property
    def ranker(self):
        return Ranker(self.folder)  # with no store, since each test has its own home

    def expected(self, count=None):
        """Each test query's row, and its scores by document."""
        groups = list(self.test.groupby("query_id"))[:count]
        return [
            (self.queries.loc[name], dict(zip(rows["doc_id"], rows["model"], strict=True))) for name, rows in groups
        ]


def scores_of(results):
    return {result["doc_id"]: result["score"] for result in results}


def trained(source, **settings):
    home = source.parent
    with mock.patch.dict(os.environ, LTR_HOME=str(home)):
        build = build_of(source, **settings)
        folder = build.folder(lambdamart_model)
        test = pd.read_parquet(build.folder(ladder) / "test.parquet")
        test["model"] = Ranker.load(folder).score_rows(feature_table(build, "test"))
    return Trained(home, source, folder, corpus_of(build).queries.set_index("query_id", drop=False), test)


def _new_folder(name):
    home = tempfile.mkdtemp(prefix="ltr-test-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    return Path(home, name)


def _small_tables():
    """The documents about a few things, and the queries that ask for them."""
    tables = synthetic_tables(queries=400)
    documents, judgments = tables["documents"].head(448).copy(), tables["judgments"]
    judgments = judgments[judgments["doc_id"].isin(documents["doc_id"])]
    asked = judgments["query_id"][judgments["relevance"] > 0]
    queries = tables["queries"][tables["queries"]["query_id"].isin(asked)]
    return documents, queries, judgments[judgments["query_id"].isin(asked)]


@cache
def text_model():
    """Retrieves from a corpus with gaps, further columns and a feature function of the user's."""
    documents, queries, judgments = _small_tables()
    row = np.arange(len(documents))
    documents["shelf"] = np.array(["garden", "12", "home office", None])[row % 4]
    documents["in_stock"] = np.array(["yes", "no", "N/A"])[row % 3]
    documents.loc[row % 7 == 0, ["date", "authority"]] = None
    documents.loc[5, ["title", "text"]] = None
    documents.loc[400, "title"] = HOSTILE_TITLE
    toml = '[features]\ncustom = ["mine.py:title_words"]\n'
    source = write_dataset(_new_folder("gear"), toml, documents=documents, queries=queries, judgments=judgments)
    (source / "mine.py").write_text(CUSTOM_FUNCTION)
    return trained(source)


@cache
def vector_model():
    """Ranks given candidates by supplied vectors. Every document has the same date."""
    documents, queries, judgments = _small_tables()
    documents, queries = (
        table.assign(vector=[str(vector) for vector in embedded(table[text].fillna("none"), 6).round(3).tolist()])
        for table, text in ((documents.assign(date="2024-01-01"), "title"), (queries, "query"))
    )
    tables = {"documents": documents, "queries": queries, "judgments": judgments}
    return trained(write_dataset(_new_folder("vectors"), candidates=judgments.drop(columns="relevance"), **tables))


@cache
def table_model():
    """From a feature table with gaps, a date, and a name that LightGBM would not keep."""
    rng, count = np.random.default_rng(0), 1200
    rows = pd.DataFrame(rng.random((count, 3)).round(4), columns=["bm25", "price (€)", "clicks"])
    age = rng.integers(1000, size=count)
    rows["listed"] = np.datetime64("2024-01-01") - age
    rows["relevance"] = (rows["bm25"] + 2 * rows["clicks"] - rows["price (€)"] - age / 1000).clip(0).round()
    rows.loc[::9, "clicks"] = None
    rows = rows.assign(query_id=[f"q{row // 12}" for row in range(count)], doc_id=[f"{row:04}" for row in range(count)])
    return trained(write_dataset(_new_folder("logged"), features=rows))
