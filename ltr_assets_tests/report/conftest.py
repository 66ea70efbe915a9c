from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ltr_assets.config import Settings
from ltr_assets.files import read_json
from ltr_assets.pipeline.evaluation import evaluation_report
from ltr_assets.pipeline.stage import Build
from ltr_assets.report.ranking_pair import RankingPair
from ltr_assets.schema import Corpus
from ltr_assets_tests.support import LENIENT, build_of, synthetic_tables, write_dataset

MARKUP = '</script></title><script>alert(1)</script><img src="x" onerror="alert(1)">{{ 1 }}'


@dataclass
class Report:
    build: Build
    folder: Path
    content: dict
    facts: dict

    @property
    def url(self):
        return (self.folder / "report.html").as_uri()


def report_of(folder, **settings):
    build = build_of(folder, **settings)
    made = build.folder(evaluation_report)
    return Report(build, made, read_json(made / "report.json"), build.result(evaluation_report).shown())


def awkward_tables():
    """Markup and formulas wherever a user's text can stand, and no grade for the irrelevant."""
    tables = synthetic_tables(queries=120)
    for table in tables.values():
        if "doc_id" in table:
            table["doc_id"] = "=" + table["doc_id"]
        if "query_id" in table:
            table["query_id"] = "-" + table["query_id"]
    tables["documents"]["title"] = "=1+1 " + tables["documents"]["title"] + " <b>é</b>"
    tables["documents"]["text"] = MARKUP
    tables["queries"]["query"] = MARKUP[:42] + tables["queries"]["query"]
    tables["queries"]["<i>device"] = np.resize(["<b>phone</b>", "laptop"], 120)
    tables["judgments"] = tables["judgments"].query("relevance > 0")
    return tables


@pytest.fixture(scope="package")
def reports(tmp_path_factory):
    root = tmp_path_factory.mktemp("reports")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(root))
        gear = write_dataset(root / "gear", **awkward_tables())
        return {
            "passed": report_of(gear, **LENIENT),
            "rejected": report_of(gear, gate={"min_gain": 5.0}),
            "synthetic": report_of(None, synthetic={"queries": 80}),
        }


def feature_rows(queries=40, seed=0):
    """A feature table whose grade follows `quality` more than `bm25`. The last quarter is for test."""
    rng, count = np.random.default_rng(seed), queries * 15
    query = np.arange(count) // 15
    rows = pd.DataFrame({"query_id": [f"q{n:03}" for n in query], "doc_id": [f"d{n}" for n in range(count)]})
    rows["split"] = np.array(["train", "train", "validation", "test"])[query * 4 // queries]
    rows[["bm25", "cosine", "quality", "noise"]] = rng.random((count, 4))
    return rows.assign(relevance=np.digitize(0.3 * rows["bm25"] + 0.7 * rows["quality"], [0.55, 0.75]))


def ranking_pair_of(baseline, model, grades, **query_columns):
    """From each query's documents in ranked order, and its grades by document."""

    def run(orders):
        rows = [(query, doc, -place) for query, docs in orders.items() for place, doc in enumerate(docs)]
        return pd.DataFrame(rows, columns=["query_id", "doc_id", "score"])

    rows = [(query, doc, float(grade)) for query, docs in grades.items() for doc, grade in docs.items()]
    judgments = pd.DataFrame(rows, columns=["query_id", "doc_id", "relevance"])
    queries = pd.DataFrame({"query_id": list(grades), "query": list(grades), **query_columns})
    corpus = Corpus(judgments[["doc_id"]].drop_duplicates(), queries, judgments)
    return RankingPair({"baseline": run(baseline), "model": run(model)}, judgments, corpus, Settings())
