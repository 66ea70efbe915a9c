import base64
import shutil
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread

from ltr_assets import compare, ranked_ndcg, read_dataset
from ltr_assets.config.ranking import GateSettings
from ltr_assets.evaluation.gate import SYNTHETIC_NOTE, judge
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.report.charts import axis
from ltr_assets.report.diagnosis import diagnose
from ltr_assets.report.examples import examples
from ltr_assets.report.judging import judging
from ltr_assets.report.slices import slices
from ltr_assets_tests.report.conftest import ranking_pair_of


def test_the_sections_agree_with_the_verdict(reports):
    content = reports["passed"].content
    result = content["summary"]["comparison"]
    for side in ("baseline", "model"):
        assert np.mean(content["queries"][side]) == pytest.approx(result[side], abs=1e-4)
        for table in content["slices"]["tables"]:
            total = sum(row[side] * row["queries"] for row in table["rows"])
            assert total / result["queries"] == pytest.approx(result[side])
    assert [table["name"] for table in content["slices"]["tables"]] == ["Words in the query", "<i>device"]
    parts = content["familiar_queries"], content["summary"]["unfamiliar_queries"]
    assert sum(part["queries"] for part in parts) == result["queries"]
    assert sum(feature["share"] for feature in content["contributions"]["features"]) == pytest.approx(1, abs=0.01)


def test_an_opened_query_shows_the_order_and_reasons_that_ship(reports):
    report = reports["synthetic"]
    example, candidates = report.content["examples"]["best"][0], corpus_of(report.build).candidates
    given_ids = candidates["doc_id"][candidates["query_id"] == example["query_id"]]
    served = BundleRanker(report.build.folder(lambdamart_model)).explain(example["query"], given_ids)
    assert [result["doc_id"] for result in example["top"]["model"]] == [result.doc_id for result in served[:10]]
    shown = {result["doc_id"] for top in example["top"].values() for result in top}
    parts = pd.DataFrame([result.contributions for result in served if result.doc_id in shown])
    first = (parts - parts.mean()).iloc[0]
    reason = example["top"]["model"][0]["reasons"][0]
    assert reason["feature"] == first.abs().idxmax()
    assert reason["contribution"] == pytest.approx(first[reason["feature"]], abs=1e-3)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=16), st.integers(0, 3))
def test_the_first_swap_is_the_best_of_all(labels, unretrieved):
    docs = [f"d{n}" for n in range(len(labels))]
    rankings = ranking_pair_of(
        {"q": docs}, {"q": docs}, {"q": dict(zip(docs, labels, strict=True)) | {"out": unretrieved}}
    )

    def change(i, j):
        swapped = list(labels)
        swapped[i], swapped[j] = labels[j], labels[i]
        return ranked_ndcg(swapped, unretrieved=[unretrieved]) - ranked_ndcg(labels, unretrieved=[unretrieved])

    swaps = examples(rankings, ["q"], None)[0]["swaps"]
    best = max(change(i, j) for i in range(len(labels)) for j in range(i + 1))
    assert (swaps[0]["change"] if swaps else 0) == pytest.approx(best, abs=1e-4)
    for swap in swaps:
        assert swap["change"] == pytest.approx(change(*(swap[s]["model_rank"] - 1 for s in ("up", "down"))), abs=1e-4)


def test_slices_by_each_kind_of_column():
    ids = [f"q{n}" for n in range(8)]
    orders = dict.fromkeys(ids, ("a", "b"))
    columns = {
        "device": ["phone"] * 4 + ["laptop"] * 2 + ["watch", None],
        "volume": [1, 2, 3, 4, 5, 6, 7, 8],
        "date": pd.to_datetime(["2024-01-01"] * 4 + ["2024-02-01"] * 4),
        "token": ids,
    }
    found = slices(ranking_pair_of(orders, orders, {query: {"a": 1} for query in ids}, **columns))
    assert {table["name"]: {row["label"]: row["queries"] for row in table["rows"]} for table in found["tables"]} == {
        "device": {"phone": 4, "laptop": 2, "(other)": 1, "(missing)": 1},
        "volume": {"1 to 2": 2, "3 to 4": 2, "5 to 6": 2, "7 to 8": 2},
        "date": {"2024-01-01": 4, "2024-02-01": 4},
    }
    assert found["unsliced"] == ["token"]


def test_pairs_to_judge_come_evenly_from_the_top_of_both_rankers():
    ids = [f"q{n}" for n in range(100)]
    baseline, model = (
        dict.fromkeys(ids, ("b1", "judged", "b3", "both")),
        dict.fromkeys(ids, ("judged", "m2", "m3", "both")),
    )
    found = judging(ranking_pair_of(baseline, model, {query: {"judged": 0} for query in ids}))
    assert found["unjudged"] == {"baseline": 3 / 4, "model": 3 / 4}
    assert pd.DataFrame(found["pairs"])["doc_id"].value_counts().to_dict() == {"b1": 100, "m2": 100}


def test_the_filled_in_csv_is_read_back_as_judgments(reports, tmp_path):
    report = reports["passed"]
    review = pd.read_csv(report.folder / "judgments_to_review.csv", dtype="str")
    assert list(review) == ["query_id", "query", "doc_id", "title", "text", "grade_scale", "relevance"]
    assert review["relevance"].isna().all()
    assert review[["query_id", "doc_id", "title"]].stack().str.match("'[=-]").all()

    folder = shutil.copytree(report.build.dataset.source, tmp_path / "gear")
    before = read_dataset(folder).judgments
    shutil.copy(report.folder / "judgments_to_review.csv", folder)
    assert len(read_dataset(folder).judgments) == len(before)
    review.loc[:2, "relevance"] = ["3", "0", "1"]
    review.to_csv(folder / "judgments_to_review.csv", index=False, encoding="utf-8-sig")
    added = pd.concat([before, read_dataset(folder).judgments]).drop_duplicates(keep=False)
    pairs = report.content["judging"]["pairs"][:3]
    expected = {(pair["query_id"], pair["doc_id"], grade) for pair, grade in zip(pairs, (3, 0, 1), strict=True)}
    assert set(added[["query_id", "doc_id", "relevance"]].itertuples(index=False, name=None)) == expected


@pytest.mark.parametrize(
    ("baseline", "changes", "ceiling", "recall", "short"),
    [
        (0.4, [0.1, 0.2] * 20, 0.9, 0.9, []),
        (0.85, [0.02, 0.04] * 20, 1.0, 1.0, ["Headroom"]),
        (0.5, [0.01, 0.03] * 20, 0.56, 0.6, ["Candidate recall"]),
        (0.4, [0.01, 0.03] * 20, 0.95, 0.95, ["Signal"]),
        (0.4, [0.2, 0.3], 0.95, 0.95, ["Test queries"]),
        (0.4, [-0.4, 0.6] * 4, 1.0, 1.0, ["Test queries"]),
        (0.4, [-0.2, 0.3] * 4, 1.0, 1.0, ["Test queries", "Signal"]),
        (0.0, [0.0] * 10, 0.0, 0.0, ["Candidate recall"]),
    ],
)
def test_a_failure_names_what_is_short(baseline, changes, ceiling, recall, short):
    gate = GateSettings()
    summary = {
        "comparison": asdict(compare([baseline] * len(changes), np.add(baseline, changes))),
        "ceiling": ceiling,
        "candidate_recall": recall,
        "queries_with_nothing_relevant": 0,
        "ladder": {},
        "gate": gate.model_dump(),
    }
    limits = diagnose(summary | {"verdict": asdict(judge(summary, gate))})
    assert [limit["name"] for limit in limits if limit["short"]] == short
    assert all(bool(limit["advice"]) == limit["short"] for limit in limits)


def test_dagster_gets_the_headline_and_chart_and_none_of_the_users_text(reports):
    text, _, image = reports["passed"].facts["headline_markdown"].partition("data:image/png;base64,")
    assert text.startswith("**Passed: ")
    assert "<" not in text
    assert base64.b64decode(image.rstrip(")")) == (reports["passed"].folder / "report.png").read_bytes()
    assert imread(reports["passed"].folder / "report.png").shape[:2] == (490, 1100)
    assert reports["rejected"].facts["short_of"] == "headroom"
    assert SYNTHETIC_NOTE in reports["synthetic"].facts["headline_markdown"]


@given(st.lists(st.floats(-1000, 1000)))
def test_an_axis_holds_its_values_with_few_ticks(values):
    scale = axis(values)
    assert 2 <= len(scale.ticks) <= 8
    assert all(scale.low - 1e-6 <= value <= scale.high + 1e-6 for value in values)
