import pytest

from ltr_assets.features.signals import reasons_by_signal, signal_of

FAMILIES = {"bm25": "text_scores", "memory_votes": "memory", "seen_together": "co_views"} | dict.fromkeys(
    ["z_bm25", "z_memory_votes", "z_seen_together"], "relative"
)


def test_the_forms_of_one_signal_are_added_up():
    contributions = {"bm25": 0.9, "z_bm25": -0.8, "memory_votes": 0.25, "z_memory_votes": 0.5}
    first, second = reasons_by_signal(contributions, {"bm25": 7.0}, FAMILIES)
    assert (first["signal"], first["contribution"]) == ("Its record for similar past queries", 0.25 + 0.5)
    assert (second["signal"], second["contribution"]) == ("Query words in the document", pytest.approx(0.9 - 0.8))
    assert [(part["feature"], part["value"]) for part in second["features"]] == [("bm25", 7.0), ("z_bm25", None)]


@pytest.mark.parametrize(
    ("feature", "signal"),
    [
        ("z_column_price", "Its price"),
        ("category3_brand", "Its brand"),
        ("z_column_authority", "Its authority"),
        ("authority", "Its authority"),
        ("z_bm25_title", "Query words in its title"),
        ("seen_together", "Co views"),
        ("z_seen_together", "Co views"),
    ],
)
def test_plain_words_and_the_family_of_an_unknown_feature(feature, signal):
    assert signal_of(feature, FAMILIES) == signal


def test_a_column_of_a_feature_table_keeps_its_name():
    assert signal_of("z_bm25", {"z_bm25": "table"}) == "z_bm25"
