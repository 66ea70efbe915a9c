"""`ltr dump`: a run's splits and rankings, as files for other tools."""

from pathlib import Path

import click

from ltr_assets.cli._dataset import takes_dataset


@click.command("dump")
@takes_dataset("out", required=True)
@click.option("--format", "form", type=click.Choice(["csv", "letor"]), default="csv", help="Of the three splits.")
def command(out: str, dataset: str | None, form: str) -> None:
    """Write the latest run's splits with their features, and its test rankings as TREC runs, to the new folder OUT."""
    import pandas as pd

    from ltr_assets.report.runs import find_runs
    from ltr_assets.schema import SPLITS
    from ltr_assets.sources.writers import write_run_files
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.store.runs import TEST_SCORES

    (run,) = find_runs(["latest"], find_dataset(dataset).name)

    def table(stage: str, name: str) -> pd.DataFrame:
        return pd.read_parquet(run.file(stage, name))

    splits = table("query_splits", "splits.parquet")
    names = write_run_files(
        Path(out),
        {split: table("feature_tables", f"{split}.parquet") for split in SPLITS},
        table("raw_corpus", "judgments.parquet").merge(splits, on="query_id"),
        table("evaluation_report", TEST_SCORES),
        letor=form == "letor",
    )
    click.echo(f"Wrote {', '.join(names)} to {out}.")
