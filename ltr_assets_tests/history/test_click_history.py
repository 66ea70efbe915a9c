import numpy as np
import pandas as pd
import pytest

from ltr_assets.history.clicks import ClickHistory, build_click_history
from ltr_assets.history.tally import HALF_LIVES, MEASURES
from ltr_assets.history.visible_clicks import VisibleClicks

QUERIES = ["red sofa", "red sofas", "sofa", "lamp", ""]
DOCUMENTS = np.array(["d3", "d2", "unknown", "d1", "d0"], object)


def random_log(seed, rows=300):
    rng = np.random.default_rng(seed)
    columns = {"query": QUERIES, "doc_id": ["d0", "d1", "d2", "d3"], "context.device": ["phone", "desktop", None]}
    log = pd.DataFrame({name: pd.Categorical(rng.choice(values, rows)) for name, values in columns.items()})
    times = np.datetime64("2024-01-01", "us") + rng.integers(0, 60, rows) * np.timedelta64(12, "h")
    return log.assign(time=times, **{name: rng.integers(0, 3, rows).astype(np.float32) for name in MEASURES})


def history_of(log, times, folder):
    build_click_history(log, times, folder, has_query_text=True)
    return ClickHistory(folder)


def by_hand(rows, until):
    rows = rows[rows["time"] < until]
    fading = 0.5 ** (((until - rows["time"]) / pd.Timedelta(days=1)).to_numpy()[:, None] / list(HALF_LIVES.values()))
    is_of = rows["doc_id"].to_numpy(object)[:, None] == DOCUMENTS
    return np.einsum("rm,rh,rd->mhd", rows[list(MEASURES)].to_numpy(), fading, is_of)


@pytest.mark.parametrize("seed", range(2))
def test_training_and_serving_count_what_came_strictly_before(tmp_path, seed):
    log = random_log(seed)
    times = np.unique(log["time"])
    training = history_of(log, times, tmp_path / "training")
    for number, until in enumerate(times[[0, 1, 25, -1]]):
        served = history_of(log, np.array([until]), tmp_path / f"served{number}")
        for query in [*QUERIES, "red sofaa"]:
            trained, live = VisibleClicks(training, query, until), VisibleClicks(served, query)
            sums = trained.sums(DOCUMENTS)
            assert sums[0] == pytest.approx(by_hand(log[log["query"] == query], until), rel=1e-4)
            assert sums[2] == pytest.approx(by_hand(log, until), rel=1e-4)
            assert sums == pytest.approx(live.sums(DOCUMENTS), rel=1e-4)
        on_phones = by_hand(log[log["context.device"] == "phone"], until)
        for seen in (trained, live):
            assert seen.in_context("device", "phone", DOCUMENTS) == pytest.approx(on_phones, rel=1e-4)
            assert not seen.in_context("device", None, DOCUMENTS).any()


def test_a_mistyped_query_borrows_from_the_one_that_was_meant(tmp_path):
    log = random_log(0).assign(doc_id=lambda log: pd.Categorical(np.where(log["query"] == "lamp", "d1", "d0")))
    seen = VisibleClicks(history_of(log, np.array(["2025"], "datetime64[us]"), tmp_path), "Lampp")
    own, similar, _ = seen.sums(DOCUMENTS)[:, 0, -1]
    assert not own.any() and DOCUMENTS[similar > 0].tolist() == ["d1"]
