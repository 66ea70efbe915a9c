"""`ltr compare`"""

import re
from pathlib import Path
from typing import Any

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import json_option, open_option, print_json, show_page

_SHOWN = 3
_RUN = re.compile(r"latest|previous|v\d+|[0-9a-f-]*|.*: .*")


@click.command()
@takes_dataset("run_a", "run_b", is_dataset=lambda word, _: not _RUN.fullmatch(word))
@click.option("--split", type=click.Choice(["validation", "test"]), default="validation", show_default=True)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Where to write the page.")
@open_option
@json_option
def command(
    run_a: str | None,
    run_b: str | None,
    split: str,
    dataset: str | None,
    out: Path | None,
    in_browser: bool,
    as_json: bool,
) -> None:
    """Compare the models of two runs, query by query.

    A run is a version's number, its name in MLflow, a Dagster or MLflow run id or the start of one, `latest` or
    `previous`; by default the last two. Both models are scored on the newer run's judgments.
    Choose between settings on validation. Keep `--split test` for a choice that is already made.
    """
    from ltr_assets.files import written_aside
    from ltr_assets.pipeline.rescoring import rescored
    from ltr_assets.report.comparison import compare_runs
    from ltr_assets.report.page import render
    from ltr_assets.report.runs import find_runs

    first, second = find_runs([run_a or "previous", run_b or "latest"], dataset)
    content = compare_runs(first, second, split, rescored)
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
    from ltr_assets.store.standing import as_text

    result = content["comparison"]
    runs = [
        [
            content["names"][side],
            run["run_id"][:8],
            run["dataset"],
            run["name"],
            *(f"{run['metrics'][m]:.4f}" for m in METRICS),
        ]
        for side, run in content["runs"].items()
    ]
    print_table(["", "id", "data set", "name", *METRICS], runs)
    if content["settings"]:
        click.echo()
        differing = [[name, *map(as_text, values.values())] for name, values in content["settings"].items()]
        print_table(["Setting", "A", "B"], differing)
    click.echo(
        f"\nB against A in NDCG@10, on {result['queries']:,} {content['split']} queries: "
        f"{percent(result['gain'], result['gain_interval'])}, p = {result['p_value']:.2g}; "
        f"{result['wins']:,} wins, {result['ties']:,} ties, {result['losses']:,} losses."
    )
    for note in filter(None, (content["left_out_note"], content["data_note"])):
        click.echo(note)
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
