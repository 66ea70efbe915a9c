"""An interleaving experiment as one MLflow run, which each look at it brings up to date."""

import time
from pathlib import Path

from ltr_assets.evaluation.interleaving import Outcome
from ltr_assets.files import digest
from ltr_assets.store.datasets import Dataset
from ltr_assets.tracking.connection import Connection
from ltr_assets.tracking.entries import as_numbers, as_texts
from ltr_assets.tracking.location import run_url


def log_outcome(outcome: Outcome, folder: Path) -> str:
    """Return the run's address. The metrics' step is the number of searches, so the charts show the interval narrow."""
    low, high = outcome.interval
    counts = {name: getattr(outcome, name) for name in ("searches", "a_wins", "b_wins", "b_share", "more_searches")}
    figures = as_numbers(counts | {"b_share_low": low, "b_share_high": high})
    key = digest(str(folder.resolve()), outcome.a, outcome.b)
    tags = {"interleaving": key, "winner": outcome.winner or "none yet", "mlflow.note.content": outcome.verdict}
    with Connection(Dataset(outcome.dataset, folder)).experiment() as experiment:
        from mlflow.entities import Metric, Param, RunTag

        client, now = experiment.client, int(time.time() * 1000)
        found = client.search_runs([experiment.id], f"tags.interleaving = '{key}'", max_results=1)
        name = f"interleaving: {outcome.a} against {outcome.b}"
        run_id = (found[0] if found else client.create_run(experiment.id, tags=tags, run_name=name)).info.run_id
        client.log_batch(
            run_id,
            [Metric(f"interleaving/{metric}", value, now, outcome.searches) for metric, value in figures.items()],
            [Param("a", outcome.a), Param("b", outcome.b)],
            [RunTag(*tag) for tag in as_texts(tags).items()],
            synchronous=True,
        )
        client.set_terminated(run_id)
        return run_url(experiment.id, run_id)
