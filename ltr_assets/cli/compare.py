"""`ltr compare`"""

from pathlib import Path
from typing import Any

import click

from ltr_assets.cli._options import json_option, print_json
from ltr_assets.cli._pages import open_option, show_page

_SHOWN = 3


@click.command()
@click.argument("run_a", default="previous")
@click.argument("run_b", default="latest")
@click.option("--split", type=click.Choice(["validation", "test"]), default="validation", show_default=True)
@click.option("--dataset", metavar="NAME", help="A data set's name or folder. By default that of the latest run.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Where to write the page.")
@open_option
@json_option
def command(
    run_a: str, run_b: str, split: str, dataset: str | None, out: Path | None, in_browser: bool, as_json: bool
) -> None:
    """Compare the models of two runs, query by query.

    A run is a Dagster or MLflow run id, the start of one, `latest` or `previous`; by default the last two.
    Choose between settings on validation. Keep `--split test` for a choice that is already made.
    """
    from ltr_assets.files import written_aside
    from ltr_assets.report.comparison import compare_runs
    from ltr_assets.report.page import render
    from ltr_assets.report.runs import find_runs

    first, second = find_runs([run_a, run_b], dataset)
    content = compare_runs(first, second, split)
    page = out or second.dataset.state / "comparison.html"
    with written_aside(page) as partial:
        partial.write_text(render(content), encoding="utf-8")
    if as_json:
        print_json(content | {"page": str(page)})
    else:
        _print_summary(content)
        show_page(page, in_browser)


def _print_summary(content: dict[str, Any]) -> None:
    from ltr_assets.cli._display import percent, print_table
    from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
    from ltr_assets.metrics import METRICS

    result, left_out = content["comparison"], content["left_out"]
    runs = [
        [content["names"][side], run["run_id"][:8], run["dataset"], *(f"{run['metrics'][m]:.4f}" for m in METRICS)]
        for side, run in content["runs"].items()
    ]
    print_table(["", "id", "data set", *METRICS], runs)
    click.echo(
        f"\nB against A in NDCG@10, on {result['queries']:,} {content['split']} queries: "
        f"{percent(result['gain'], result['gain_interval'])}, p = {result['p_value']:.2g}; "
        f"{result['wins']:,} wins, {result['ties']:,} ties, {result['losses']:,} losses."
    )
    if any(left_out.values()):
        click.echo(
            f"Left out: {left_out['in_one_run_only']:,} in this split in one run only, "
            f"and {left_out['changed']:,} whose text or judgments changed."
        )
    if content["data_note"]:
        click.echo(content["data_note"])
    if content["synthetic"]:
        click.echo(SYNTHETIC_NOTE)
    if content["split"] == "test":
        click.echo("Settings chosen by these figures make the gate's gain too hopeful. Tune on validation.")
    moved = [*content["examples"]["best"][:_SHOWN], *content["examples"]["worst"][:_SHOWN][::-1]]
    if moved:
        click.echo()
        print_table(
            ["A", "B", "query"], [[f"{one['baseline']:.3f}", f"{one['model']:.3f}", one["query"]] for one in moved]
        )
    click.echo()
