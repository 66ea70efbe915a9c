from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.evaluation.interleaving import Outcome
from ltr_assets.metrics.preference import decided_searches_needed, share_interval
from ltr_assets.serving.mixing import exploring_order, team_draft

RANKINGS = st.lists(st.sampled_from("abcdefghijkl"), unique=True)


def test_a_result_that_both_pick_is_on_no_team():
    mixed = team_draft("xab", "xcd", range(5), Random(0))
    assert (mixed[0], set(mixed[1:3]), set(mixed[3:])) == (
        ("x", None),
        {("a", "a"), ("c", "b")},
        {("b", "a"), ("d", "b")},
    )


@given(RANKINGS, RANKINGS, st.integers(1, 5), st.randoms())
def test_pages_neither_repeat_nor_skip_and_each_is_fair(a, b, size, random):
    pages = [range(start, start + size) for start in range(0, 12, size)]
    mixed = [team_draft(a[: page.stop], b[: page.stop], page, random) for page in pages]
    assert sorted(doc_id for page in mixed for doc_id, _ in page) == sorted({*a, *b})
    for page in mixed:
        teams = Counter(team for _, team in page)
        assert teams["a"] == teams["b"]


def test_a_searcher_who_looks_only_at_positions_favours_neither_team():
    random = Random(0)
    drafts = [team_draft("abcdef", "badcfe", range(5), random) for _ in range(2000)]
    assert [sum(draft[place][1] == "a" for draft in drafts) for place in range(4)] == pytest.approx([1000] * 4, abs=80)


def test_exploring_swaps_the_first_with_one_of_the_next_nine():
    orders = {tuple(exploring_order(30, Random(seed))) for seed in range(200)}
    assert {order[0] for order in orders} == set(range(1, 10))
    assert all(sum(place != moved for place, moved in enumerate(order)) == 2 for order in orders)
    assert (exploring_order(0, Random()), exploring_order(1, Random())) == ([], [0])


def test_equal_rankers_give_a_winner_at_most_one_time_in_twenty_however_often_one_looks():
    """The exact chance, over every sequence of 600 decided searches with a look after each."""
    undecided, least = np.ones(1), 0
    for count in range(1, 601):
        undecided = np.convolve(undecided, [0.5, 0.5])
        while least <= count and share_interval(least, count - least)[0] <= 0.5:
            least += 1
        undecided[least:] = undecided[: max(count - least + 1, 0)] = 0
    assert 0.01 < 1 - undecided.sum() <= 0.05


def outcome(a, b, tied=0):
    return Outcome.of("shop", "old", "new", "", Counter({"a": a, "b": b, None: tied}))


def test_the_winner_and_the_searches_that_it_takes():
    assert (outcome(400, 600).winner, outcome(600, 400).winner, outcome(400, 600).more_searches) == ("new", "old", 0)
    early, needed = outcome(40, 60, tied=300), decided_searches_needed(0.6)
    assert (early.winner, early.more_searches) == (None, (needed - 100) * 4)
    assert (outcome(0.4 * needed, 0.6 * needed).winner, outcome(0.39 * needed, 0.585 * needed).winner) == ("new", None)
    assert (outcome(0, 0, tied=9).more_searches, outcome(5, 5).more_searches > 10_000) == (None, True)
