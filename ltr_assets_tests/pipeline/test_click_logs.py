"""Logs from their files to a ranking: what each search may see, and what is served."""

import numpy as np
import pandas as pd
import pytest

from ltr_assets.history.clicks import history_end
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.evaluation import evaluation_summary
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.newest_history import renew_live_history, with_newest_history
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.sources.clicks.simulation import Shop
from ltr_assets.store.live import Version, changing_models, live_bundle
from ltr_assets_tests.evaluation.shops import embedded
from ltr_assets_tests.support import build_of, write_dataset

QUICK = {"model": {"rounds": 20}, "data": {"max_searches": 400}}


@pytest.fixture(scope="module")
def shop():
    shop = Shop(documents=120)
    return shop.documents, shop.log(1500)


def with_text(folder, documents, log):
    queries = log[["query"]].drop_duplicates()
    write_dataset(folder, documents=documents, queries=queries, clicks=log)
    np.save(folder / "document_vectors.npy", embedded(documents["title"]))
    np.save(folder / "query_vectors.npy", embedded(queries["query"]))
    return build_of(folder, **QUICK)


def clicks_alone(log):
    return log[log["clicked"] == 1][["query", "doc_id", "time"]].reset_index(drop=True)


def ids_only(folder, log, **settings):
    return build_of(write_dataset(folder, clicks=log), **QUICK | settings)


def ids(results):
    return [result.doc_id for result in results]


def test_clicks_alone_retrieve_their_candidates_and_meet_the_lookup(tmp_path, shop):
    documents, log = shop
    build = with_text(tmp_path / "shop", documents, clicks_alone(log))
    summary = evaluation_summary(build)
    assert "nothing can be corrected for position" in " ".join(summary["warnings"])
    ndcg = {name: rung["metrics"]["ndcg@10"] for name, rung in summary["ladder"].items()}
    assert ndcg["baseline"] < ndcg["past_clicks"] and ndcg["baseline"] < ndcg["model"]
    assert ("past_clicks" in summary["verdict"]["failures"]) == (ndcg["model"] < ndcg["past_clicks"])
    frequent, rare, new = summary["traffic"]
    assert frequent["share"] + rare["share"] + new["share"] == pytest.approx(1) and new["share"] > 0
    assert new["past_clicks"]["baseline"] == pytest.approx(new["baseline"]["baseline"])


def test_moving_later_clicks_leaves_earlier_rows_unchanged(tmp_path, shop):
    log = clicks_alone(shop[1]).head(500)
    moved = log.assign(doc_id=log["doc_id"].mask(log.index >= 200, log["doc_id"].sample(frac=1, random_state=0).array))
    builds = [ids_only(tmp_path / name, rows) for name, rows in (("before", log), ("after", moved))]
    queries = corpus_of(builds[0]).queries
    earlier = queries["query_id"][queries["date"] <= log["time"][200]]
    before, after = (feature_table(build, "train").drop(columns="relevance") for build in builds)
    kept = [table[table["query_id"].isin(earlier)].reset_index(drop=True) for table in (before, after)]
    pd.testing.assert_frame_equal(*kept, check_exact=True)
    assert kept[0]["history_clicks_query_ever"].gt(0).any() and not before.equals(after)


def test_test_clicks_change_no_test_feature(tmp_path, shop):
    log = clicks_alone(shop[1]).head(500)
    moved = log.assign(doc_id=log["doc_id"].mask(log.index >= 430, "p1"))
    before, after = (feature_table(ids_only(tmp_path / n, rows), "test") for n, rows in (("a", log), ("b", moved)))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def hotel_log(searches=700):
    """No query and no documents. Phones click the cheapest room in stock, and desktops the dearest."""
    rng = np.random.default_rng(0)
    search = np.arange(searches).repeat(4)
    log = pd.DataFrame(
        {"search_id": search, "doc_id": [f"h{n}" for _ in range(searches) for n in rng.permutation(30)[:4]]}
    )
    log["device"], log["position"] = np.where(search % 2, "phone", "desktop"), np.tile([1, 2, 3, 4], searches)
    log["price"], log["stock"] = rng.integers(50, 300, len(log)), rng.choice(["in", "in", "out"], len(log))
    liking = log["price"].where(log["device"] == "desktop", -log["price"]) - 1000 * log["stock"].eq("out")
    log["clicked"] = (liking == liking.groupby(search).transform("max")).astype(int)
    return log.assign(
        time=pd.Timestamp("2024-01-01") + pd.to_timedelta(search, "h"), revenue=log["price"] * log["clicked"]
    )


@pytest.mark.parametrize("has_documents", [False, True])
def test_context_and_logged_values_reach_the_ranking(tmp_path, has_documents):
    log = hotel_log()
    if has_documents:
        documents = pd.DataFrame(
            {"doc_id": [f"h{n}" for n in range(150)], "title": ["hotel"] * 30 + ["ferry"] * 120, "price": 100}
        )
        with_text(tmp_path / "hotels", documents, log.assign(query="hotel"))
    else:
        write_dataset(tmp_path / "hotels", clicks=log)
    build = build_of(tmp_path / "hotels", model={"rounds": 60})
    assert evaluation_summary(build)["comparison"]["model"] > 0.9
    ranker = BundleRanker(build.folder(lambdamart_model))
    assert not any("revenue" in name or "position" in name for name in ranker.feature_names)
    rooms = [("h1", 60, "in"), ("h2", 280, "in"), ("h3", 50, "out")]
    rooms = [dict(zip(("doc_id", "price", "stock"), room, strict=True)) for room in rooms]
    asked = {"query": "hotel", "vector": embedded(["hotel"])[0]} if has_documents else {"query": ""}
    assert ids(ranker.rank_query(candidates=rooms, context={"Device": "phone"}, **asked))[0] == "h1"
    assert ids(ranker.rank_query(candidates=rooms, context={"device": "desktop", "other": 1}, **asked))[0] == "h2"


def favourites_log(searches, changes_at):
    """Query n has the favourite dn. From `changes_at` on, `q0` has the favourite d9, and there is a query `q8`."""
    number = np.arange(searches)
    query = np.where((number >= changes_at) & (number % 8 == 7), 8, number % 8 // 2 * 2)
    favourite = np.where((number >= changes_at) & (query == 0), 9, query)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(number, "h")
    return pd.DataFrame({"query_id": [f"q{n}" for n in query], "doc_id": [f"d{n}" for n in favourite], "time": times})


def make_live(build):
    bundle = Bundle.open(build.folder(lambdamart_model))
    with changing_models(build.dataset) as models:
        place = bundle.folder.relative_to(build.dataset.state).as_posix()
        models.versions.append(Version(1, place, bundle.id, "run", "", {}, served=with_newest_history(build, bundle)))
        models.make_live(1)
    return bundle


def test_the_live_bundle_has_the_judged_trees_and_the_whole_history(tmp_path):
    log = favourites_log(400, changes_at=350)
    build = ids_only(tmp_path / "web", log)
    judged, live = make_live(build), Bundle.open(live_bundle(build.dataset))
    assert (
        history_end(judged.folder / "clicks")
        <= log["time"][350]
        < log["time"].max()
        < history_end(live.folder / "clicks")
    )
    differing = {name for name, checksum in live.about["files"].items() if judged.about["files"].get(name) != checksum}
    assert differing and all(name.startswith("clicks/") for name in differing)
    assert "d8" not in ids(BundleRanker(judged.folder).rank_query("q8"))
    assert ids(BundleRanker(live.folder).rank_query("q8"))[0] == "d8"
    assert ids(BundleRanker(live.folder).rank_query("q2", ["d4", "unknown", "d2"]))[0] == "d2"


def test_the_live_trees_get_a_newer_history_only_if_they_do_no_worse_with_it(tmp_path):
    first = ids_only(tmp_path / "web", favourites_log(400, changes_at=400))
    judged, served = make_live(first), live_bundle(first.dataset)

    def renewed(log):
        build = ids_only(tmp_path / "web", log)
        return renew_live_history(build, Bundle.open(build.folder(lambdamart_model))), evaluation_summary(build)

    # An export that spoiled all but its last days.
    spoiled = favourites_log(600, changes_at=600)
    spoiled.loc[:560, "doc_id"] = [f"d{(2 * n + 2) % 8}" for n in np.arange(561) % 8 // 2]
    assert "does worse" in renewed(spoiled)[0] and live_bundle(first.dataset) == served

    outcome, summary = renewed(favourites_log(440, changes_at=400))
    assert "gets the newer history" in outcome
    assert Bundle.open(live_bundle(first.dataset)).about["judged_bundle_id"] == judged.id
    assert ids(BundleRanker(live_bundle(first.dataset)).rank_query("q8"))[0] == "d8"
    # The live history now holds the test clicks, which must not reach the comparison.
    assert renewed(favourites_log(440, changes_at=400))[1]["live"] == summary["live"]
    assert summary["live"]["comparison"]["baseline"] < 1


def test_a_model_of_shown_results_ranks_a_shortlist_of_what_it_retrieves_first(tmp_path, shop):
    documents, log = shop
    build = with_text(tmp_path / "shop", documents, log)
    ranker, query = BundleRanker(build.folder(lambdamart_model)), log["query"].mode()[0]
    asked = {"vector": embedded([query])[0]}
    event, matrix = ranker.features(Request(query, **asked))
    listed = event.candidates.ids[event.candidates.reference].tolist()
    early = log.head(len(log) // 2).query("query == @query and clicked == 1")
    assert 10 <= len(listed) < len(event.candidates) and early["doc_id"].mode()[0] in listed

    results = ranker.explain(query, k=100, **asked)
    assert set(ids(results[: len(listed)])) == set(listed) and len(set(ids(results))) == 100
    assert ids(ranker.rank_query(query, k=7, offset=len(listed) - 3, **asked)) == ids(results)[len(listed) - 3 :][:7]
    assert [r.score for r in results] == pytest.approx([r.bias + sum(r.contributions.values()) for r in results])
    # The shortlist gets the features that it would have had as a search of the log.
    shown = ranker.features(Request(query, listed, **asked))[1]
    np.testing.assert_allclose(matrix[event.candidates.reference], shown, atol=1e-3)
