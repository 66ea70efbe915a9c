"""Models that gain on the test queries and would still fail searchers."""

import numpy as np
import pandas as pd
import pytest

from ltr_assets.metrics import ndcg
from ltr_assets.pipeline import training
from ltr_assets.pipeline.data import split_queries
from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.live import Models, Version, write_models
from ltr_assets_tests.evaluation.shops import bestseller_shop, embedded, one_query_a_product_shop, write_shop
from ltr_assets_tests.support import build_of

WITHOUT_TITLES = {"features": {"without": ["titles"]}}


def firsts(rank, texts):
    return np.array([rank(text, k=1, vector=embedded([text])[0])[0].doc_id for text in texts])


@pytest.mark.parametrize("column", ["title", "text"])
def test_typing_a_title_finds_its_document(tmp_path, column):
    documents, queries, judgments = bestseller_shop()
    build = build_of(write_shop(tmp_path / "shop", documents.rename(columns={"title": column}), queries, judgments))
    ranker, sample = BundleRanker(build.folder(lambdamart_model)), documents.head(50)
    mistyped = sample["title"].str[:2] + sample["title"].str[3:]
    for texts, points in ((sample["title"], 3), (sample["title"].str.partition(" ")[2], 5), (mistyped, 5)):
        model, baseline = (
            (firsts(rank, texts) == sample["doc_id"]).mean() for rank in (ranker.rank_query, ranker.rank_baseline)
        )
        assert baseline > 0.9 and model >= baseline - points / 100
    # The made-up queries are in no table, count or history.
    assert set(feature_table(build, "train")["query_id"]) <= set(queries["query_id"])
    assert len(ranker.bundle.trained_queries) == len(ranker.source.history.folds) < len(queries)


def test_a_model_that_buries_titles_is_rejected_and_gives_way_to_a_cure(tmp_path):
    folder = write_shop(tmp_path / "shop", *bestseller_shop())
    broken = build_of(folder, **WITHOUT_TITLES)
    summary = evaluation_summary(broken)
    assert list(summary["verdict"]["failures"]) == ["titles"]
    assert "Broken" in (broken.folder(evaluation_report) / "report.html").read_text()

    place = broken.folder(lambdamart_model).relative_to(broken.dataset.state).as_posix()
    write_models(broken.dataset, Models(1, [Version(1, place, "", "", "", {})]))
    cure = evaluation_summary(build_of(folder, features={"without": ["memory", "columns"]}))
    live = cure["live"]["comparison"]
    assert live["model"] < 0.5 * live["baseline"]
    assert not {"live", "titles"} & cure["verdict"]["failures"].keys()
    assert cure["better_version"] is None


def test_a_training_query_that_is_asked_again_does_not_lose_to_the_baseline(tmp_path, monkeypatch):
    documents, queries, judgments = one_query_a_product_shop()
    folder = write_shop(tmp_path / "shop", documents, queries, judgments)
    build = build_of(folder)
    ranker, asked = BundleRanker(build.folder(lambdamart_model)), split_queries(build).query("split == 'train'")[:30]

    def scored(rank):
        pairs = zip(asked["query_id"], asked["query"], embedded(asked["query"]), strict=True)
        run = [{"query_id": key, **result} for key, text, vector in pairs for result in rank(text, vector=vector)]
        return ndcg(pd.DataFrame(run), judgments[judgments["query_id"].isin(asked["query_id"])])

    assert scored(ranker.rank_query) >= scored(ranker.rank_baseline) > 0.5

    monkeypatch.setattr(training, "with_practice", lambda build, model, data: model)
    assert "recurring" in evaluation_summary(build_of(folder, seed=1))["verdict"]["failures"]


def test_documents_with_identical_text_give_no_gain_to_believe(tmp_path):
    documents, queries, judgments = bestseller_shop()
    queries, judgments = queries[:60], judgments[:240]
    listed = pd.concat([judgments, judgments.assign(doc_id=np.roll(judgments["doc_id"], 4))])[["query_id", "doc_id"]]
    folder = write_shop(tmp_path / "shop", documents, queries, judgments, candidates=listed.drop_duplicates())
    documents.assign(title="a product").to_csv(folder / "documents.csv", index=False)
    for path in folder.glob("*.npy"):
        path.unlink()
    summary = evaluation_summary(build_of(folder))
    assert "random order" in summary["verdict"]["failures"]["baseline"]


def test_a_broken_must_pass_row_is_named_and_frequencies_weigh_the_gain(tmp_path):
    documents, queries, judgments = bestseller_shop()
    queries["frequency"] = np.arange(len(queries)) % 7
    lamp = documents["doc_id"][documents["title"].str.contains("lamp")].iloc[0]
    rows = [("Walnut sofa", judgments["doc_id"][0], 10), ("walnut sofa", lamp, 1)]
    must_pass = pd.DataFrame(rows, columns=["query", "doc_id", "worst_rank"])
    build = build_of(write_shop(tmp_path / "shop", documents, queries, judgments, must_pass=must_pass))
    summary = evaluation_summary(build)
    assert list(summary["verdict"]["failures"]) == ["must_pass"]
    assert (
        f"1 of the 2 must-pass rows: for 'walnut sofa', '{lamp}' must be in the top 1" in summary["verdict"]["message"]
    )
    assert 'id="must-pass"' in (build.folder(evaluation_report) / "report.html").read_text()

    tested = pd.read_parquet(build.folder(evaluation_report) / "per_query.parquet").merge(queries)
    baseline, model = (tested[f"{side}_ndcg@10"] @ tested["frequency"] for side in ("baseline", "model"))
    assert summary["weighted"]["gain"] == pytest.approx(model / baseline - 1)
