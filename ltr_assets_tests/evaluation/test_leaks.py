"""Leaks that look like gains."""

import numpy as np
import pandas as pd
import pytest

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.evaluation.flattery import among_judged
from ltr_assets.pipeline.evaluation import evaluation_summary
from ltr_assets.pipeline.features import feature_families
from ltr_assets.pipeline.retrieval import signals
from ltr_assets.schema import SPLITS
from ltr_assets.sources.corpus import read_corpus
from ltr_assets_tests.evaluation.shops import bestseller_shop, write_shop
from ltr_assets_tests.support import build_of, write_dataset


def rated(names, combine):
    """Random grades from each rater, the label that they make, and a column that is only noise."""
    rng = np.random.default_rng(0)
    grades = pd.DataFrame(rng.integers(0, 4, (1000, len(names))), columns=names)
    rows = pd.DataFrame({"query_id": np.arange(1000) // 10, "doc_id": np.arange(1000), "price": rng.random(1000)})
    return pd.concat([rows, grades], axis=1).assign(relevance=grades.agg(combine, axis=1).round())


@pytest.mark.parametrize(
    ("names", "combine"), [(["agent_1_rating", "agent_2_rating", "agent_3_rating"], "mean"), (list("abcde"), "median")]
)
def test_raters_own_grades_are_no_features(tmp_path, names, combine):
    build = build_of(write_dataset(tmp_path / "rated", features=rated(names, combine)))
    summary = evaluation_summary(build)
    assert list(feature_families(build)) == list(summary["baseline"]["weights"]) == ["price"]
    assert not summary["verdict"]["passed"]


def test_a_table_of_nothing_but_leaks_is_refused(tmp_path):
    build = build_of(write_dataset(tmp_path / "rated", features=rated(["x", "y"], "mean").drop(columns="price")))
    with pytest.raises(InputError, match="No column is left"):
        evaluation_summary(build)


def test_vectors_of_other_documents_are_refused_but_random_grades_do_not_condemn_them(tmp_path):
    documents, queries, judgments = bestseller_shop()
    random = judgments.assign(doc_id=documents["doc_id"].sample(len(judgments), random_state=0).to_numpy())
    assert read_corpus(write_shop(tmp_path / "shop", documents, queries, random), Settings()).query_vectors.size

    path = write_shop(tmp_path / "shop", documents, queries, judgments) / "document_vectors.npy"
    np.save(path, np.roll(np.load(path), 1, axis=0))
    with pytest.raises(InputError, match="do not belong to these rows"):
        read_corpus(path.parent, Settings())


def test_knowing_what_was_judged_earns_nothing_among_judged_documents():
    judgments = pd.DataFrame({"query_id": "q", "doc_id": ["good", "poor"], "relevance": [2.0, 1.0]})
    scores = pd.DataFrame({"query_id": "q", "doc_id": ["good", "poor", "x"], "baseline": [2, 1, 3], "model": [2, 3, 1]})
    result = among_judged(scores, judgments, Settings())
    assert result["baseline"] == 1
    assert result["model"] == pytest.approx((1 + 3 / np.log2(3)) / (3 + 1 / np.log2(3)))
    assert among_judged(scores[:2], judgments, Settings()) is None


@pytest.mark.parametrize(
    ("row", "problem"), [(("walnut sofa", "d1", 0), "line 2.*worst_rank"), (("new words", "d1", 3), "no vector")]
)
def test_a_must_pass_row_that_cannot_be_checked_is_refused(tmp_path, row, problem):
    must_pass = pd.DataFrame([row], columns=["query", "doc_id", "max rank"])
    with pytest.raises(InputError, match=problem):
        read_corpus(write_shop(tmp_path / "shop", *bestseller_shop(), must_pass_queries=must_pass), Settings())


def test_a_querys_own_copy_is_no_candidate(tmp_path):
    documents, queries, judgments = bestseller_shop()
    queries, judgments = queries[:48], judgments[:192]
    copies = queries[1:].set_axis(["doc_id", "title"], axis=1)
    namesake = pd.DataFrame({"doc_id": ["q0"], "title": ["acme walnut sofa with cushions"]})
    build = build_of(write_shop(tmp_path / "shop", pd.concat([documents, copies, namesake]), queries, judgments))
    rows = pd.concat(signals(build, split) for split in SPLITS)
    assert rows["query_id"][rows["query_id"] == rows["doc_id"]].tolist() == ["q0"]
    assert rows["doc_id"].isin(copies["doc_id"]).any()
    assert evaluation_summary(build)["comparison"]["queries"]  # the bundle, replayed, finds the same candidates
