"""The model, the baseline and the lookup of past clicks on a log's frequent, rare and new queries."""

from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.evaluation.comparison import HEADLINE, paired
from ltr_assets.pipeline.click_history import counted_folder, visible_clicks
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.stage import Build

FREQUENT_FROM = 10


def by_traffic(build: Build, per_query: pd.DataFrame) -> list[dict[str, Any]] | None:
    """One entry for each kind of query. `per_query` has a row for each test search, so means follow the traffic."""
    if (folder := counted_folder(build)) is None:
        return None
    texts = corpus_of(build).queries.set_index("query_id")["query"][per_query.index]
    past = {text: seen.query_clicks for text in texts.unique() if (seen := visible_clicks(folder, text, None))}
    clicks = texts.map(past).where(texts != "", np.inf).round().to_numpy()
    kinds = {"frequent": clicks >= FREQUENT_FROM, "rare": (clicks > 0) & (clicks < FREQUENT_FROM), "new": clicks == 0}

    def against(rung: str, chosen: np.ndarray) -> dict[str, Any]:
        return paired(per_query[f"{rung}_{HEADLINE}"][chosen], per_query[f"model_{HEADLINE}"][chosen], build.settings)

    return [
        {"queries": kind, "share": float(chosen.mean())}
        | {rung: against(rung, chosen) for rung in ("baseline", "past_clicks")}
        for kind, chosen in kinds.items()
    ]
