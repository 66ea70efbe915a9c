import json
import shutil

import numpy as np
import pandas as pd
import pytest

from ltr_assets import Ranker
from ltr_assets.errors import InputError, LtrError
from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary
from ltr_assets.pipeline.features import feature_families, feature_table, group_arrays, group_problems, groups_of
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets_tests.learners.samples import feature_rows
from ltr_assets_tests.support import build_of, ltr, synthetic_tables, write_dataset


def tiny(folder, toml="", titles=("red sofa", "blue lamp", "oak table", "wool rug", "tall shelf")):
    """Twelve queries of five documents."""
    ids = range(len(titles))
    queries = pd.DataFrame({"query_id": range(12), "query": [f"{titles[n % 5].split()[1]} {n}" for n in range(12)]})
    pairs = pd.DataFrame([(query, doc) for doc in ids for query in range(12)], columns=["query_id", "doc_id"])
    judgments = pairs.assign(relevance=(pairs["query_id"] % 5 == pairs["doc_id"]) * 2)
    documents = pd.DataFrame({"doc_id": ids, "title": titles})
    return write_dataset(folder, toml, documents=documents, queries=queries, judgments=judgments)


def test_twelve_queries_give_a_model_and_too_few_test_queries(tmp_path):
    build = build_of(tiny(tmp_path / "tiny"))
    assert "test_queries" in evaluation_summary(build)["verdict"]["failures"]
    results = Ranker.load(build.folder(lambdamart_model)).rank_query("lamp")
    assert results[0].doc_id == "1"
    assert len({result.score for result in results}) > 1
    assert not {"recency", "authority"} & set(feature_families(build))


def test_interleaved_rows_are_grouped_and_the_check_sees_damage(tmp_path):
    rows = pd.DataFrame(
        {"query_id": [2, 10, 2, 10, 2, 3, 4], "doc_id": list("abcdefg"), "relevance": [1, 0, 0, 1, 2, 1, 1]}
    )
    rows = rows.assign(split=["train"] * 5 + ["validation", "test"], bm25=range(7), cosine=0.5)
    build = build_of(write_dataset(tmp_path / "rows", features=rows))
    train = feature_table(build, "train")
    assert train.groupby("query_id", sort=False)["doc_id"].agg(set).to_dict() == {"10": set("bd"), "2": set("ace")}
    assert groups_of(build, "train").tolist() == [2, 3]
    assert group_problems(build) == []
    np.save(build.folder(group_arrays) / "group_train.npy", [3, 2])
    assert "group_train.npy" in group_problems(build)[0]


def test_the_ladder_and_the_classic_recipe(tmp_path):
    tables = synthetic_tables(80)
    tables["candidates"]["rank"] = tables["candidates"].groupby("query_id").cumcount() + 1
    folder = write_dataset(tmp_path / "shop", **tables)
    ladder = {name: rung["metrics"]["ndcg@10"] for name, rung in evaluation_summary(build_of(folder))["ladder"].items()}
    assert list(ladder) == [
        *("freshness", "bm25", "cosine", "fusion", "baseline"),
        *("engine", "feature", "linear", "classic", "model", "perfect"),
    ]
    assert ladder["perfect"] == 1
    classic = build_of(folder, recipe="classic")
    assert list(feature_families(classic)) == ["bm25", "cosine", "recency", "authority"]
    assert evaluation_summary(classic)["comparison"]["model"] == pytest.approx(ladder["classic"])

    regated = build_of(folder, gate={"min_gain": 0.5})
    regated.folder(evaluation_report)
    assert regated.made == {"evaluation_report"}


@pytest.mark.parametrize(("cells", "label"), [(2000, "Classic recipe (training rows capped)"), (100, None)])
def test_a_classic_rung_from_a_sample_says_so_or_is_left_out(tmp_path, monkeypatch, cells, label):
    monkeypatch.setattr("ltr_assets.pipeline.ladder._MOST_CLASSIC_CELLS", cells)
    ladder = evaluation_summary(build_of(write_dataset(tmp_path / "rows", features=feature_rows(200))))["ladder"]
    assert ladder.get("classic", {}).get("label") == label


def test_another_language_is_stemmed_as_such_and_the_english_encoder_is_pointed_out(tmp_path):
    titles = ("красный диван", "методы ранжирования", "дубовый стол", "мягкий ковёр", "высокая полка")
    build = build_of(tiny(tmp_path / "ru", titles=titles))
    assert "read as russian" in " ".join(evaluation_summary(build)["warnings"])
    ranker = Ranker.load(build.folder(lambdamart_model))
    (result,) = ranker.explain("ранжирование", ["1"])
    assert result.features["bm25"] > 0


def test_a_result_without_an_id_names_its_place_among_the_candidates(tmp_path):
    ranker = Ranker.load(build_of(tiny(tmp_path / "tiny")).folder(lambdamart_model))
    results = ranker.rank_query("lamp", ["0", {"title": "wool rug"}, {"title": "a lamp"}])
    assert results[0].index == 2
    assert {result.get("index") for result in results} == {None, 1, 2}


def test_a_feature_function_travels_with_the_bundle(tmp_path):
    folder = tiny(tmp_path / "tiny", '[features]\ncustom = ["mine.py:letters"]')
    (folder / "mine.py").write_text("def letters(query, documents):\n    return [len(d['title']) for d in documents]")
    build = build_of(folder)
    assert set(feature_table(build, "train")["custom_letters"]) == {8, 9, 10}
    bundle = build.folder(lambdamart_model)
    shutil.rmtree(folder)
    (result,) = Ranker.load(bundle).explain("sofa", [{"doc_id": "new", "title": "a sofa"}])
    assert result.features["custom_letters"] == 6


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("return [1]", InputError, "one finite number"),
        ("return 1 / 0", InputError, "ZeroDivisionError"),
        ("documents.sort(key=lambda d: d['title']); return range(len(documents))", InputError, "no attribute 'sort'"),
        (
            "return [('sofa' in d['title']) + hash('sofa') % 1_000_003 * 2 for d in documents]",
            LtrError,
            "in every process",
        ),
        (
            "import random; return [('sofa' in d['title']) + random.random() for d in documents]",
            LtrError,
            "same values",
        ),
    ],
)
def test_a_faulty_feature_function_is_refused(tmp_path, body, error, message):
    folder = tiny(tmp_path / "tiny", '[features]\ncustom = ["mine.py:faulty"]')
    (folder / "mine.py").write_text(f"def faulty(query, documents):\n    {body}")
    with pytest.raises(error, match=message):
        build_of(folder).folder(evaluation_report)


def test_folds_and_ablation_from_the_command_line(tmp_path):
    folder = write_dataset(tmp_path / "shop", **synthetic_tables(60))
    outcome = json.loads(ltr("run", folder, "--folds", 3, "--json").stdout)
    assert len(outcome["cross_validation"]["folds"]) == 3
    assert outcome["cross_validation"]["queries"] + outcome["test_queries"] == 60
    ablations = json.loads(ltr("ablate", "--json").stdout)["ablations"]
    assert {row["without"] for row in ablations} == {
        "lexical",
        "columns",
        "freshness",
        "feedback",
        "memory",
        "relative",
        "titles",
    }
    assert len({row["ndcg"] for row in ablations}) > 1


@pytest.mark.slow
def test_russian_with_the_multilingual_encoder(tmp_path):
    titles = ("методы ранжирования", "рецепты пирогов", "ремонт квартиры", "расписание поездов", "прогноз погоды")
    encoder = {"model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
    build = build_of(tiny(tmp_path / "ru", titles=titles), text={"language": "russian"}, encoder=encoder)
    ranker = Ranker.load(build.folder(lambdamart_model))
    best = ranker.explain("ранжирование")[0]
    assert best.doc_id == "0"
    assert best.features["bm25"] > 0
    assert ranker.rank_baseline("weather forecast")[0].doc_id == "4"
