"""The models of two runs, on the queries that both were scored on."""

from typing import Any

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.files import read_json
from ltr_assets.metrics import JudgedRun
from ltr_assets.report.content import REPORT_JSON, paired_sections
from ltr_assets.report.pairing import SIDES, Pairing
from ltr_assets.report.runs import SavedRun
from ltr_assets.schema import PAIR, Corpus

_DATA_DIFFERS = (
    "The runs had different documents or candidates, so the difference may come from the data and not from the models."
)


def compare_runs(first: SavedRun, second: SavedRun, split: str) -> dict[str, Any]:
    """A report's content, with the first run's model as the `baseline` and the second's as the `model`."""
    runs = dict(zip(SIDES, (first, second), strict=True))
    summaries = {side: read_json(run.file("evaluation_report", REPORT_JSON))["summary"] for side, run in runs.items()}
    scores = {
        side: pd.read_parquet(run.file("evaluation_report", f"{split}_scores.parquet")).rename(
            columns={"model": "score"}
        )
        for side, run in runs.items()
    }
    corpora = {side: Corpus.load(run.file("raw_corpus", "corpus.json").parent) for side, run in runs.items()}
    judgments, left_out = _shared_judgments(*(_judged(runs[side], corpora[side], split) for side in SIDES))
    if judgments.empty:
        raise InputError(
            f"Runs {first.short_id} and {second.short_id} share no {split} query with the same judgments: "
            f"{left_out['in_one_run_only']:,} are in that split in one run only, and {left_out['changed']:,} changed. "
            "Run both settings on the same data."
        )
    newer = summaries["model"]
    settings = Settings().updated({"labels": {"gain": newer["gain_form"]}, "gate": newer["gate"]})
    pairing = Pairing(scores, judgments, corpora["model"], settings)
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
                **{name: getattr(run.record, name) for name in ("run_id", "mlflow_run_id", "finished", "status")},
                "learner": summaries[side]["learner"],
                "metrics": JudgedRun(scores[side], judgments, gain=settings.labels.gain)
                .metrics(scores[side]["score"])
                .mean()
                .to_dict(),
            }
            for side, run in runs.items()
        },
        "comparison": pairing.compared(),
        "left_out": left_out,
        "data_note": _DATA_DIFFERS if _rankable(corpora["baseline"]) != _rankable(corpora["model"]) else None,
        **paired_sections(pairing),
    }


def _rankable(corpus: Corpus) -> list[int]:
    """Checksums of the documents' ids and of the given candidates, in any order."""
    listed = corpus.candidates if corpus.features is None else corpus.features
    tables = [corpus.documents[["doc_id"]], *([] if listed is None else [listed[PAIR]])]
    return [int(pd.util.hash_pandas_object(table, index=False).sum()) for table in tables]


def _judged(run: SavedRun, corpus: Corpus, split: str) -> pd.DataFrame:
    """A run's judgments of the split, each with its query's text."""
    splits = pd.read_parquet(run.file("query_splits", "splits.parquet"))
    queries = corpus.queries[corpus.queries["query_id"].isin(splits["query_id"][splits["split"] == split])]
    return corpus.judgments[[*PAIR, "relevance"]].merge(queries[["query_id", "query"]])


def _shared_judgments(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    ids = [set(table["query_id"].unique().tolist()) for table in (first, second)]
    differing = set(pd.concat([first, second]).drop_duplicates(keep=False)["query_id"].unique().tolist())
    left_out = {"in_one_run_only": len(ids[0] ^ ids[1]), "changed": len(differing & ids[0] & ids[1])}
    return second[~second["query_id"].isin(differing)], left_out
