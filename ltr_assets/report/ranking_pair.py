"""Two rankings of the same queries, such as the baseline's and the model's, for the report to compare."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.evaluation.comparison import paired
from ltr_assets.metrics import JudgedRun, ranked
from ltr_assets.schema import PAIR, Corpus, among

SIDES = ("baseline", "model")
DEPTH = 10


class RankingPair:
    """`runs` has a table of `query_id`, `doc_id` and `score` for each of SIDES. `judgments` say which queries count."""

    def __init__(
        self, runs: Mapping[str, pd.DataFrame], judgments: pd.DataFrame, corpus: Corpus, settings: Settings
    ) -> None:
        self.judgments, self.settings, self._documents = judgments[[*PAIR, "relevance"]], settings, corpus.documents
        self.runs = {side: ranked(runs[side][among(runs[side]["query_id"], judgments["query_id"])]) for side in SIDES}
        self.tops = {
            side: run[run["rank"] <= DEPTH].merge(self.judgments, how="left", on=PAIR)
            for side, run in self.runs.items()
        }
        ndcg = {}
        for side, top in self.tops.items():
            judged = JudgedRun(top, judgments, gain=settings.labels.gain)
            ndcg[side] = pd.Series(judged.ndcg(top["score"], k=DEPTH), judged.query_ids)
        self.ndcg = pd.DataFrame(ndcg)
        self.queries = corpus.queries.set_index("query_id").loc[self.ndcg.index]

    @cached_property
    def change(self) -> pd.Series:
        """Each query's gain in NDCG, the greatest first."""
        return (self.ndcg["model"] - self.ndcg["baseline"]).round(9).sort_values(ascending=False, kind="stable")

    @cached_property
    def pool(self) -> pd.DataFrame:
        """The pairs in either top ten, with each side's rank there and `relevance`; NaN where there is none."""
        first, second = (self.tops[side][[*PAIR, "rank"]].rename(columns={"rank": side}) for side in SIDES)
        return first.merge(second, how="outer", on=PAIR).merge(self.judgments, how="left", on=PAIR)

    def compared(self, query_ids: pd.Index | None = None) -> dict[str, Any]:
        ndcg = self.ndcg if query_ids is None else self.ndcg.loc[query_ids]
        return paired(ndcg["baseline"], ndcg["model"], self.settings)

    def texts(self, doc_ids: pd.Series, most: int = 160) -> dict[str, dict[str, str]]:
        """A short `title` and `text` for each id. The text stands in for a missing title, and the id for both."""
        columns = self._documents.columns.intersection(["doc_id", "title", "text"])
        rows = self._documents.loc[among(self._documents["doc_id"], doc_ids), columns]
        texts = {doc_id: {"title": shortened(doc_id, 160), "text": ""} for doc_id in doc_ids.tolist()}
        for row in rows.to_dict("records"):
            parts = [row[name] for name in ("title", "text") if isinstance(row.get(name), str) and row[name].strip()]
            title, text, *_ = [*(parts or [row["doc_id"]]), ""]
            text = text or (title if most > 160 and len(title) > 160 else "")  # what the short title leaves out
            texts[row["doc_id"]] = {"title": shortened(title, 160), "text": shortened(text, most)}
        return texts


def shortened(text: str, most: int) -> str:
    """One line of at most `most` characters."""
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def number(value: Any, digits: int = 4) -> float | None:
    """A rounded number for JSON, which has no NaN or infinity: those become None."""
    return round(float(value), digits) if abs(value) < float("inf") else None
