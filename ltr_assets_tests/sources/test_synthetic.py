from pathlib import Path

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.sources.corpus import read_corpus


def generated(scorer=None, **settings):
    return read_corpus(Path("absent"), Settings().updated({"synthetic": {"enabled": True, **settings}}), scorer=scorer)


def test_shape_and_ranges():
    corpus = generated()
    assert corpus.notes["synthetic"] and len(corpus.queries) == 600 and corpus.queries["query"].is_unique
    assert corpus.candidates.groupby("query_id").size().between(10, 50).all()
    assert not corpus.candidates.duplicated().any()
    assert set(corpus.documents["date"].dt.year) == set(range(2020, 2026))
    assert corpus.documents["authority"].between(0, 1).all()
    assert set(corpus.judgments["relevance"]) == {0, 1, 2, 3}
    assert list(corpus.documents) == ["doc_id", "title", "text", "date", "authority"], "hidden properties stay hidden"


def test_the_seed_decides():
    pd.testing.assert_frame_equal(generated(queries=20).judgments, generated(queries=20).judgments)
    assert not generated(queries=20, seed=1).queries.equals(generated(queries=20).queries)


def test_text_grading_follows_the_scorer():
    def scorer(corpus):
        place = corpus.candidates.groupby("query_id").cumcount()
        return corpus.candidates.assign(bm25=place, cosine=place)

    grades = generated(scorer, grading="text", queries=20).judgments.groupby("query_id")["relevance"]
    assert grades.is_monotonic_increasing.all() and grades.first().eq(0).all() and grades.last().eq(3).all()
