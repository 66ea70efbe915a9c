"""Figures that show whether the headline gain flatters the model."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.evaluation.comparison import HEADLINE, paired
from ltr_assets.metrics import JudgedRun
from ltr_assets.metrics.ranking import Hits, gains
from ltr_assets.retrieval.hybrid import UNRANKED
from ltr_assets.schema import PAIR

FREQUENCY = re.compile(r"(query|search)?[ _]?(frequency|freq|count|volume|weight)|searches", re.IGNORECASE)


def among_judged(scores: pd.DataFrame, judgments: pd.DataFrame, settings: Settings) -> dict[str, Any] | None:
    """The comparison with unjudged documents taken out of both rankings, so that knowing what was judged earns nothing.

    None where every candidate is judged, or no query's judgments tell better documents from worse.
    """
    rows = scores.merge(judgments[[*PAIR, "relevance"]], on=PAIR)
    graded = rows[rows.groupby("query_id")["relevance"].transform("nunique") > 1]
    if len(rows) == len(scores) or graded.empty:
        return None
    judged = JudgedRun(graded, graded, gain=settings.labels.gain)
    return paired(judged.ndcg(graded["baseline"]), judged.ndcg(graded["model"]), settings)


def by_frequency(per_query: pd.DataFrame, queries: pd.DataFrame, settings: Settings) -> dict[str, Any] | None:
    """The comparison with each query counted as often as it is searched for, where the queries say how often."""
    numbers = queries.set_index("query_id").select_dtypes("number")
    if not (names := [name for name in numbers if FREQUENCY.fullmatch(name)]):
        return None
    weights = numbers[names[0]].reindex(per_query.index).fillna(0).clip(lower=0)
    if not weights.sum():
        return None
    baseline, model = (per_query[f"{side}_{HEADLINE}"] * weights / weights.mean() for side in ("baseline", "model"))
    return paired(baseline, model, settings) | {"column": names[0]}


def against_random_order(rows: pd.DataFrame, settings: Settings) -> dict[str, Any]:
    """The baseline, as `model`, against a random order of its own candidates. `rows` have `baseline` and `relevance`.

    Both figures are means over all orders of tied rows, so a baseline that ties everything equals chance exactly.
    """
    rows = rows[rows["baseline"] > UNRANKED]
    query, ids = pd.factorize(rows["query_id"])
    worth, scores = pd.Series(gains(rows["relevance"], settings.labels.gain)), rows["baseline"].to_numpy()
    ideal = Hits(query, worth.to_numpy(), worth, len(ids))

    def expected(ties: list[np.ndarray]) -> np.ndarray:
        return Hits(query, worth.groupby(ties).transform("mean").to_numpy(), scores, len(ids)).ndcg(ideal, 10)

    return paired(expected([query]), expected([query, scores]), settings)
