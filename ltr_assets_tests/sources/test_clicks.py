import json

import numpy as np
import pandas as pd
import pytest

from ltr_assets.metrics import gains
from ltr_assets_tests.sources.conftest import messages

DOCUMENTS = {"documents.csv": "doc_id,title\n" + "".join(f"d{number},thing {number}\n" for number in range(5))}
APPEAL = np.array([0.3, 0.1, 0.1, 0.1, 0.6])


def simulated(searches=12_000, shuffled=0.3, queries=6):
    """d0 usually stands first and gets the most clicks; d4, usually fifth, is the better result."""
    rng = np.random.default_rng(0)
    order = np.tile(np.arange(5), (searches, 1))
    mixed = rng.random(searches) < shuffled
    order[mixed] = rng.permuted(order[mixed], axis=1)
    search, position = np.repeat(np.arange(searches), 5), np.tile(np.arange(1, 6), searches)
    return pd.DataFrame(
        {
            "search_id": search,
            "query": [f"query {number}" for number in search % queries],
            "doc_id": [f"d{number}" for number in order.ravel()],
            "position": position,
            "clicked": (rng.random(len(search)) < APPEAL[order.ravel()] / position).astype(int),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(search, unit="min"),
        }
    )


def read(files, log, others=DOCUMENTS, **data):
    return files.read(others | {"clicks.csv": log.to_csv(index=False)}, data=data)


def grades(corpus, query_id):
    return corpus.judgments[corpus.judgments["query_id"] == query_id].set_index("doc_id")["relevance"].sort_index()


def test_bias_is_estimated_and_corrected(files):
    log = simulated().drop(columns="time")
    corpus = read(files, log)
    assert log.groupby("doc_id")["clicked"].mean().idxmax() == "d0"
    assert corpus.notes["clicks"]["bias"] == "estimated"
    assert corpus.notes["clicks"]["examination"] == pytest.approx(1 / np.arange(1, 6), rel=0.15)
    assert gains(grades(corpus, "query 0")) / 7 == pytest.approx(APPEAL, abs=0.08)
    logged = corpus.candidates[corpus.candidates["query_id"] == "query 0"]
    assert logged.sort_values("engine_score", ascending=False)["doc_id"].tolist() == ["d0", "d1", "d2", "d3", "d4"]


@pytest.mark.parametrize("one_id_a_search", [False, True])
def test_searches_are_drawn_so_that_their_clicks_are_corrected(files, one_id_a_search):
    log, others = simulated(), DOCUMENTS
    if one_id_a_search:
        log = log.rename(columns={"search_id": "query_id"})
        others = DOCUMENTS | {"queries.csv": log[["query_id", "query"]].drop_duplicates().to_csv(index=False)}
        log = log.drop(columns="query")
    corpus = read(files, log, others, max_searches=4000)
    assert corpus.notes["clicks"]["bias"] == "estimated" and len(corpus.clicks) > 0.99 * len(log)
    assert 3500 < corpus.queries["split"].eq("train").sum() <= 4000
    assert (corpus.queries["history_until"] <= corpus.queries["date"]).all()
    judgments = corpus.judgments.merge(corpus.queries[["query_id", "split"]]).assign(
        gain=lambda t: gains(t["relevance"])
    )
    judgments["gain"] /= judgments.groupby("query_id")["gain"].transform("sum")
    for _, part in judgments.groupby("split"):
        assert part.groupby("doc_id")["gain"].mean().to_numpy() == pytest.approx(APPEAL / APPEAL.sum(), abs=0.06)


def test_12_clicks_at_rank_5_beat_30_at_rank_1(files):
    views = [("d0", 1, view < 30) for view in range(100)] + [("d4", 5, view < 12) for view in range(100)]
    log = pd.DataFrame(
        [(query, *view) for query in "abc" for view in views], columns=["query", "docid", "pos", "click"]
    )
    corpus = read(files, log, examination=[1, 0.5, 0.33, 0.25, 0.2])
    assert gains(grades(corpus, "a")) / 7 == pytest.approx([30 / (100 + 2), 12 / (20 + 2)], abs=0.01)
    assert sorted(corpus.queries["split"]) == ["test", "train", "validation"]


def test_test_period_clicks_reach_no_other_label(files):
    log = simulated(3000)
    late = log["search_id"] >= 2550
    before, after = read(files, log), read(files, log.assign(clicked=log["clicked"].mask(late, 1 - log["clicked"])))
    assert before.notes["clicks"]["examination"] == after.notes["clicks"]["examination"]

    def labels(corpus, *splits):
        return corpus.judgments.merge(corpus.queries[corpus.queries["split"].isin(splits)])

    pd.testing.assert_frame_equal(labels(before, "train", "validation"), labels(after, "train", "validation"))
    assert not labels(before, "test").equals(labels(after, "test"))


def test_a_log_in_one_fixed_order_says_that_it_cannot_tell(files):
    corpus = read(files, simulated(3000, shuffled=0).drop(columns="time"))
    assert "cannot tell position bias from relevance" in messages(corpus)
    assert corpus.notes["clicks"]["examination"] == [1] and grades(corpus, "query 0").idxmax() == "d0"


def test_positions_from_0_and_conversions(files):
    log = simulated(1500).drop(columns="time")
    pd.testing.assert_frame_equal(
        read(files, log.assign(position=log["position"] - 1)).judgments, read(files, log).judgments
    )
    bought = read(files, log.assign(conversion=log["clicked"] * (log["doc_id"] == "d1")))
    ratio = gains(grades(bought, "query 0")) / gains(grades(read(files, log), "query 0"))
    assert ratio == pytest.approx([1, 3, 1, 1, 1], rel=0.03)


def test_clicks_label_a_feature_table_and_unseen_rows_are_left_out(files):
    table = "query,doc_id,f\n" + "".join(f"Query {query},d{doc},{doc}\n" for query in range(6) for doc in range(7))
    corpus = read(files, simulated(1500).drop(columns="time"), {"features.csv": table})
    assert len(corpus.features) == len(corpus.judgments) == 6 * 5
    assert (corpus.features["doc_id"] == "d" + corpus.features["f"].astype(int).astype(str)).all()
    assert list(corpus.features) == ["query_id", "doc_id", "engine_score", "f"]


def test_a_log_of_other_queries_is_refused(files):
    others = {"features.csv": "qid,docid,f\n1,d0,1\n", "clicks.csv": simulated(9).to_csv(index=False)}
    assert "query_id matches nothing in features.csv: 'query 0'" in files.refusal(others)


def test_ubi_gives_what_the_same_impressions_give(files):
    log, queries, events = simulated(300), [], []
    for search, shown in log.groupby("search_id"):
        head = {"query_id": f"s{search}", "timestamp": shown["time"].iloc[0].isoformat() + "Z"}
        queries += [
            {"index": {}},
            head | {"user_query": shown["query"].iloc[0], "query_response_hit_ids": list(shown["doc_id"])},
        ]
        for row in shown.itertuples():
            about = {"event_attributes": {"object": {"object_id": row.doc_id}, "position": {"ordinal": row.position}}}
            actions = ["impression"] * (search % 2) + ["click"] * 2 * row.clicked + ["hover"]
            events += [head | about | {"action_name": action} for action in actions]
    exported = {"ubi_queries.ndjson": queries, "ubi_events.ndjson": events}
    corpus = files.read(DOCUMENTS | {name: "\n".join(map(json.dumps, lines)) for name, lines in exported.items()})
    found, expected = (
        c.judgments.sort_values(["query_id", "doc_id"], ignore_index=True) for c in (corpus, read(files, log))
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    ("row", "expected"),
    [("a,d1,first,1", "line 2: position is not a number"), ("a,d1,1.5,1", "not a rank"), ("a,d1,1,0", "has no click")],
)
def test_bad_logs(files, row, expected):
    assert expected in files.refusal(DOCUMENTS | {"clicks.csv": f"query,doc_id,position,clicked\n{row}\n"})


def test_errors_name_a_column_as_the_log_does(files):
    message = files.refusal(DOCUMENTS | {"clicks.csv": "query,doc_id,pos,is_click\na,d1,1.5,maybe\n"})
    assert "pos is not a rank" in message and "is_click is not a number" in message
