"""The models of two runs, on the newer run's queries and judgments."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.files import read_json
from ltr_assets.metrics import JudgedRun
from ltr_assets.report.content import REPORT_JSON, paired_sections
from ltr_assets.report.ranking_pair import SIDES, RankingPair
from ltr_assets.report.runs import SavedRun
from ltr_assets.schema import PAIR, Corpus, among, query_words
from ltr_assets.store.standing import dotted

Rescore = Callable[[SavedRun, SavedRun, pd.DataFrame], pd.DataFrame]

_DATA_DIFFERS = (
    "The runs had different documents or candidates, so the difference may come from the data and not from the models."
)
_REASONS = {
    "in_the_older_run_only": "in this split in the older run only",
    "learned_by_the_older": "that the older model learned from",
    "not_ranked_by_the_older": "that the older model cannot rank",
}


def compare_runs(first: SavedRun, second: SavedRun, split: str, rescore: Rescore) -> dict[str, Any]:
    """A report's content, with the first run's model as the `baseline` and the second's as the `model`.

    `rescore(older, newer, queries)` ranks those of the newer run's queries that the older run has no scores for.
    """
    runs = dict(zip(SIDES, (first, second), strict=True))
    old, new = sorted(SIDES, key=lambda side: runs[side].record.finished)
    summaries = {side: read_json(run.file("evaluation_report", REPORT_JSON))["summary"] for side, run in runs.items()}
    scores = {side: _saved_scores(run, split) for side, run in runs.items()}
    corpora = {side: Corpus.load(run.file("raw_corpus", "corpus.json").parent) for side, run in runs.items()}
    queries = {side: _with_splits(runs[side], corpora[side]) for side in SIDES}

    known, fresh, left_out = _comparable(queries[old], queries[new], split)
    scores[old] = scores[old][among(scores[old]["query_id"], known["query_id"])]
    if len(fresh):
        try:
            scores[old] = pd.concat([scores[old], rescore(runs[old], runs[new], fresh)], ignore_index=True)
            known = pd.concat([known, fresh])
        except InputError:
            left_out["not_ranked_by_the_older"] = len(fresh)
    judgments = corpora[new].judgments[[*PAIR, "relevance"]]
    judgments = judgments[among(judgments["query_id"], known["query_id"])]
    dropped = "; ".join(f"{count:,} {_REASONS[reason]}" for reason, count in left_out.items() if count)
    if judgments.empty:
        raise InputError(
            f"Runs {first.short_id} and {second.short_id} share no {split} query. Left out: {dropped or 'none'}. "
            "Run both settings on the same data."
        )
    gate = {"confidence": summaries["model"]["gate"]["confidence"]}
    settings = Settings().updated({"labels": {"gain": summaries["model"]["gain_form"]}, "gate": gate})
    rankings = RankingPair(scores, judgments, corpora[new], settings)
    return {
        "kind": "comparison",
        "split": split,
        "names": {"baseline": "Run A", "model": "Run B"},
        "synthetic": any(summary["synthetic"] for summary in summaries.values()),
        "gain_form": settings.labels.gain,
        "confidence": settings.gate.confidence,
        "runs": {
            side: {
                "dataset": run.dataset.name,
                "name": run.name,
                "version": run.version,
                **{name: getattr(run.record, name) for name in ("run_id", "mlflow_run_id", "finished", "status")},
                "learner": summaries[side]["learner"],
                "metrics": _means(rankings.runs[side], judgments, settings),
            }
            for side, run in runs.items()
        },
        "settings": _differing_settings(runs),
        "comparison": rankings.compared(),
        "left_out": left_out,
        "left_out_note": f"Left out: {dropped}." if dropped else None,
        "data_note": _DATA_DIFFERS if _rankable(corpora["baseline"]) != _rankable(corpora["model"]) else None,
        **paired_sections(rankings),
    }


def _saved_scores(run: SavedRun, split: str) -> pd.DataFrame:
    path = run.file("evaluation_report", f"{split}_scores.parquet")
    return pd.read_parquet(path, columns=[*PAIR, "model"]).rename(columns={"model": "score"})


def _with_splits(run: SavedRun, corpus: Corpus) -> pd.DataFrame:
    splits = pd.read_parquet(run.file("query_splits", "splits.parquet")).set_index("query_id")["split"]
    return corpus.queries.assign(split=corpus.queries["query_id"].map(splits))


def _comparable(older: pd.DataFrame, newer: pd.DataFrame, split: str) -> tuple[pd.DataFrame, pd.DataFrame, dict]:
    """The newer run's queries that the older one scored too, those new to its model, and counts of the rest."""
    scored, wanted = older[older["split"] == split], newer[newer["split"] == split]
    is_known = (wanted["query_id"].map(scored.set_index("query_id")["query"]) == wanted["query"]).to_numpy(bool)
    learned, others = older[older["split"] != "test"], wanted[~is_known]
    is_learned = others["query"].map(query_words).isin(set(learned["query"].map(query_words))).to_numpy(bool)
    left_out = {
        "in_the_older_run_only": int((~among(scored["query_id"], wanted["query_id"])).sum()),
        "learned_by_the_older": int(is_learned.sum()),
        "not_ranked_by_the_older": 0,
    }
    return wanted[is_known], others[~is_learned], left_out


def _means(run: pd.DataFrame, judgments: pd.DataFrame, settings: Settings) -> dict[str, float]:
    return JudgedRun(run, judgments, gain=settings.labels.gain).metrics(run["score"]).mean().to_dict()


def _differing_settings(runs: dict[str, SavedRun]) -> dict[str, dict[str, Any]]:
    """Each side's value, by the setting's name. Release 0.1.0 recorded no settings."""
    if any(run.record.compared_with is None for run in runs.values()):
        return {}
    defaults = dotted(Settings().model_dump(mode="json"))
    first, second = (defaults | runs[side].record.settings for side in SIDES)
    names = [name for name in first | second if first.get(name) != second.get(name)]
    return {name: {"baseline": first.get(name), "model": second.get(name)} for name in names}


def _rankable(corpus: Corpus) -> list[int]:
    """Checksums of the documents' ids and of the given candidates, in any order."""
    listed = corpus.listed_pairs
    tables = [corpus.documents[["doc_id"]], *([] if listed is None else [listed[PAIR]])]
    return [int(pd.util.hash_pandas_object(table, index=False).sum()) for table in tables]
