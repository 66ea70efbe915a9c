"""`ltr run`"""

import gc
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import folds_option, json_option, print_json, set_option


@click.command()
@takes_dataset()
@click.option("--min-gain", type=float, help="Least gain in NDCG@10 over the baseline. By default 0.2, which is 20%.")
@click.option("--force", is_flag=True, help="Retrain although nothing has changed.")
@click.option("--baseline-only", is_flag=True, help="Serve the untuned hybrid from the documents alone.")
@click.option("--no-promote", is_flag=True, help="Let a model that passes wait for `ltr promote`.")
@folds_option
@set_option
@json_option
def command(
    dataset: str | None,
    min_gain: float | None,
    force: bool,
    baseline_only: bool,
    no_promote: bool,
    folds: int | None,
    overrides: dict[str, Any],
    as_json: bool,
) -> int:
    """Train a model, and make it live if it passes the gate.

    DATASET is a folder, a file or a name; by default the synthetic data set.
    Exit 0: the model is live, or waits as asked. 1: it was rejected, or waits for callers to send new vectors.
    2: bad input or usage. 3: any other failure.
    """
    from ltr_assets.cli._display import ProgressBars
    from ltr_assets.config import merged
    from ltr_assets.python_api.run import run
    from ltr_assets.ranker.startup import import_lightgbm_alone
    from ltr_assets.store.holding import is_a_failure

    if min_gain is not None:
        overrides = merged(overrides, {"gate": {"min_gain": min_gain}})
    if no_promote:
        overrides = merged(overrides, {"gate": {"auto_promote": False}})
    if baseline_only:
        overrides = overrides | {"baseline_only": True}
    if folds:
        overrides = overrides | {"folds": folds}
    gc.set_threshold(100_000)  # the imports make many objects and no garbage
    with ProgressBars() as progress, redirect_stdout(sys.stderr):
        outcome = run(dataset, overrides, force=force, progress=progress, on_launch=import_lightgbm_alone)
    gc.freeze()  # spares the collection at exit
    if as_json:
        print_json(outcome)
    else:
        _print_summary(outcome)
    return int(is_a_failure(outcome["status"], outcome))


def _print_summary(outcome: dict[str, Any]) -> None:
    from ltr_assets.cli._display import percent, plain, print_table

    rows = {"Data set": outcome["dataset"], "Status": outcome["status"]}
    if "unlearned" not in outcome:
        rows |= {
            "Test queries": f"{outcome['test_queries']:,}",
            "Baseline NDCG@10": f"{outcome['baseline_ndcg']:.4f}",
            "Model NDCG@10": f"{outcome['model_ndcg']:.4f}",
            "Gain": percent(outcome["gain"], outcome["gain_interval"]),
            "Candidate recall": f"{outcome['candidate_recall']:.1%}",
        }
    rows |= {"Encoder": outcome["encoder"], "Catalogue": outcome.get("catalogue")}
    if folded := outcome.get("cross_validation"):
        rows["Cross-validated"] = (
            f"{folded['model']:.4f} against {folded['baseline']:.4f} on {folded['queries']:,} queries in "
            f"{len(folded['folds'])} folds: {percent(folded['gain'], folded['gain_interval'])}"
        )
    click.echo()
    print_table(["", ""], [row for row in rows.items() if row[1]], header=False)
    click.echo(f"\n{plain(outcome['message'])}")
    for warning in outcome["warnings"]:
        click.echo(f"Warning: {plain(warning)}")
    for warning in outcome.get("drift", ()):
        click.echo(f"Drift: {plain(warning)}")
    click.echo(f"\nReport: {outcome['paths']['report']}\nModel:  {outcome['paths']['model']}")
