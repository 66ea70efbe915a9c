"""A query that is a document's id or product code finds that document first."""

import lightgbm as lgb
import pytest

from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets_tests.evaluation.shops import bestseller_shop, embedded, write_shop
from ltr_assets_tests.support import build_of

VECTOR = embedded(["unrelated"])[0]


@pytest.fixture(scope="module")
def ranker(tmp_path_factory):
    documents, queries, judgments = bestseller_shop()
    documents = documents.assign(ean=documents.index + 100_000, ref=[f"AB-{n:04}x" for n in documents.index])
    folder = write_shop(tmp_path_factory.mktemp("ids") / "shop", documents, queries.head(40), judgments.head(160))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(folder.parent))
        return BundleRanker(build_of(folder).folder(lambdamart_model))


@pytest.mark.parametrize(("query", "doc_id"), [("D17", "d17"), ("100001", "d1"), (" ab 0042X", "d42")])
def test_model_and_baseline_put_it_first_and_keep_other_results(ranker, query, doc_id):
    for rank in (ranker.rank_query, ranker.rank_baseline):
        results = rank(query, vector=VECTOR)
        assert (results[0].doc_id, len(results)) == (doc_id, 10)


def test_a_document_that_is_passed_in_is_found_by_its_code(ranker):
    new = {"doc_id": "new", "title": "tray", "ean": 777_777, "sales": 0, "vector": -VECTOR}
    assert ranker.rank_query("777777", ["d1", "d2", new], vector=VECTOR)[0].doc_id == "new"


def test_the_rule_is_in_the_model_file_and_in_the_explanation(ranker):
    _, matrix = ranker.features(Request("100001", vector=VECTOR))
    first, second = ranker.explain("100001", k=2, vector=VECTOR)
    booster = lgb.Booster(model_file=ranker.bundle.folder / "lambdamart_model.txt")
    assert booster.predict(matrix).max() == first.score
    assert next(iter(first.contributions)) == "query_is_id"
    assert abs(second.contributions["query_is_id"]) < 1e-4
