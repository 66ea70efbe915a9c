"""Logs as they come. Each must give the grades of one clean log, or say what it did."""

import json

import numpy as np
import pandas as pd
import pytest

from ltr_assets.schema import MAX_CANDIDATES
from ltr_assets_tests.sources.conftest import messages, rows

THINGS = ("sofa", "lamp", "desk")
DOCUMENTS = {"documents.csv": "doc_id,title\n" + "".join(f"{t}{n},{t} {n}\n" for t in THINGS for n in range(1, 5))}
CURVE = [1, 0.5, 0.25, 0.125]
CLEAN = pd.DataFrame(
    [
        (f"{thing}-{number}", thing, f"{thing}{place}", place, int(place == clicked))
        for thing in THINGS
        for number, clicked in enumerate([1, 1, 2, 2, 3, 0, 0, 0])
        for place in range(1, 5)
    ],
    columns=["search_id", "query", "doc_id", "position", "clicked"],
)
SECOND = CLEAN["position"] > 2


def read(files, log, **data):
    logs = log if isinstance(log, dict) else {"clicks.csv": log.to_csv(index=False)}
    return files.read(DOCUMENTS | logs, data={"examination": CURVE} | data)


def with_rows(*more):
    return pd.concat([CLEAN, pd.DataFrame(more, columns=CLEAN.columns)])


def ubi(click="click", ordinal=lambda place: place, hit=lambda doc_id: doc_id, pages=None, more=()):
    records = list(more)
    for search, shown in CLEAN.groupby("search_id"):
        head, hits = {"query_id": search, "user_query": shown["query"].iloc[0]}, list(map(hit, shown["doc_id"]))
        parts = [(hits, {})] if pages is None else [(hits[:2], {}), (hits[2:], pages)]
        records += [head | {"query_response_hit_ids": part, "query_attributes": about} for part, about in parts]
        for row in shown[shown["clicked"] == 1].itertuples():
            about = {"object": {"object_id": row.doc_id}, "position": {"ordinal": ordinal(row.position)}}
            records.append({"action_name": click, "query_id": search, "event_attributes": about})
    return {"ubi_events.ndjson": "\n".join(map(json.dumps, records))}


def two_files():
    clicks = CLEAN[CLEAN["clicked"] == 1][["search_id", "doc_id"]]
    return {
        "impressions.csv": CLEAN.drop(columns="clicked").to_csv(index=False),
        "clicks_made.csv": clicks.to_csv(index=False),
    }


SAME = {
    "counts": CLEAN.groupby(["query", "doc_id", "position"], as_index=False)["clicked"].agg(
        impressions="size", clicks="sum"
    ),
    "repeated rows": pd.concat([CLEAN, *[CLEAN.head(1)] * 3]),
    "numbered pages": CLEAN.assign(page=SECOND + 1, position=CLEAN["position"] - 2 * SECOND),
    "pages that go on counting": CLEAN.assign(page=SECOND + 1),
    "offsets": CLEAN.assign(offset=2 * SECOND, position=CLEAN["position"] - 2 * SECOND),
    "ubi from": ubi(pages={"from": 2}, ordinal=lambda place: (place - 1) % 2 + 1),
    "ubi page": ubi(pages={"page": 2}),
    "ubi unmarked page": ubi(pages={}),
    "ubi 1.0": ubi(ordinal=lambda place: {"index": place}),
    "ubi page impression": ubi(
        more=[{"action_name": "impression", "query_id": s} for s in CLEAN["search_id"].unique()]
    ),
    "pinned": with_rows(("desk-0", "desk", "lamp1", 0, 0)),
    "crawler": with_rows(*((bot, "sofa", f"sofa{n}", n, 1) for bot in "ab" for n in range(1, 5))),
    "empty query": with_rows(("browse", "", "sofa1", 1, 1), ("browse", "", "lamp1", 2, 0)),
    "two files": two_files(),
    "events": pd.concat([CLEAN.assign(action="impression"), CLEAN[CLEAN["clicked"] == 1].assign(action="click")]).drop(
        columns="clicked"
    ),
    **{
        f"{true} and {false}": CLEAN.assign(clicked=np.where(CLEAN["clicked"], true, false))
        for true, false in [("t", "f"), ("Y", "N"), ("TRUE", ""), ("WAHR", "FALSCH"), ("-1", "0")]
    },
}


@pytest.mark.parametrize("case", SAME)
def test_the_same_grades(files, case):
    corpus = read(files, SAME[case])
    assert sorted(rows(corpus.judgments)) == sorted(rows(read(files, CLEAN).judgments))
    assert corpus.notes["clicks"]["impressions"] == 96
    said = {"crawler": "2 are left out", "empty query": "a row has no query: 'sofa1' (2 in all", "pinned": "pinned"}
    assert said.get(case, "") in messages(corpus)


def test_a_log_whose_rows_are_all_clicks_is_said_to_be_one(files):
    corpus = read(files, CLEAN[CLEAN["clicked"] == 1])
    assert "log of clicks alone" in messages(corpus) and corpus.candidates is None


def test_a_click_column_with_another_name_is_not_taken_for_clicks_alone(files):
    log = CLEAN.rename(columns={"clicked": "chosen"}).to_csv(index=False)
    assert "has no column 'clicked'" in files.refusal(DOCUMENTS | {"clicks.csv": log})


def test_unknown_actions_are_counted_and_can_be_mapped(files):
    assert "15 'product_click'" in files.refusal(DOCUMENTS | ubi("product_click"))
    mapped = read(files, ubi("product_click"), actions={"product_click": "click"})
    assert sorted(rows(mapped.judgments)) == sorted(rows(read(files, CLEAN).judgments))


def test_hit_lists_of_inner_numbers_are_refused(files):
    assert "object_id_field" in files.refusal(DOCUMENTS | ubi(hit=lambda doc_id: doc_id[-1]))


def test_one_lucky_click_is_worth_less_than_900(files):
    log = [(t, f"{t}{n}", *counts) for t in THINGS for n, counts in ((1, (10, 1, 1)), (2, (1, 1000, 900)))]
    log = pd.DataFrame(log, columns=["query", "doc_id", "position", "impressions", "clicks"])
    grades = read(files, log, examination=[1, 0.1]).judgments.set_index("doc_id")["relevance"]
    assert grades["sofa2"] > grades["sofa1"] > 0


def test_a_query_that_showed_too_many_results_keeps_the_most_shown(files):
    others = [f"x{number}" for number in range(MAX_CANDIDATES + 5)]
    log = pd.concat(
        [CLEAN, pd.DataFrame({"search_id": others, "query": "sofa", "doc_id": others, "position": 4, "clicked": 0})]
    )
    documents = DOCUMENTS["documents.csv"] + "".join(f"{name},thing\n" for name in others)
    corpus = read(files, {"clicks.csv": log.to_csv(index=False), "documents.csv": documents})
    kept = corpus.candidates["doc_id"][corpus.candidates["query_id"] == "sofa"]
    assert len(kept) == MAX_CANDIDATES and {"sofa1", "sofa4"} <= set(kept)


def uses(corpus):
    return next(file["columns"] for file in corpus.notes["files"] if file["read_as"] == "clicks")


def test_each_column_gets_its_role_and_a_setting_overrides_it(files):
    log = pd.concat([CLEAN.assign(search_id=CLEAN["search_id"] + copy) for copy in "abcd"], ignore_index=True)
    search = np.arange(len(log)) // 4
    log = log.assign(
        time=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(96)[search], "h"),
        device=np.where(search % 2, "phone", "desktop"),
        price=np.arange(len(log)) % 7,
        seconds=log["clicked"] * 40,
        basket_total=log.groupby(search)["clicked"].transform("max") * 9,
        user_id=search % 5,
        token=[f"t{number}" for number in search],
        tile=log["position"] - 1,
    )
    found = uses(read(files, log))
    assert [found["device"], found["price"]] == ["context", "value of the result"]
    assert found["seconds"] == found["basket_total"] == "not used (an outcome)"
    assert found["user_id"] == found["token"] == "not used (an id)" and found["tile"].startswith("not used")
    told = uses(read(files, log, roles={"device": "ignore", "user_id": "context"}))
    assert told["device"].startswith("not used") and told["user_id"] == "context"

    # Among clicks alone, the clicked product's own category would give the answer away.
    alone = log[log["clicked"] == 1][["query", "doc_id", "time", "device", "price"]]
    found = uses(read(files, alone.assign(category=alone["doc_id"].str[:4])))
    assert found["device"] == "context" and found["category"] == found["price"] != "context"
