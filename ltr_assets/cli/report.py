"""`ltr report`"""

import click

from ltr_assets.cli._options import json_option, print_json
from ltr_assets.cli._pages import open_option, show_page


@click.command()
@click.argument("name", metavar="[DATASET]", required=False)
@click.option("--dataset", metavar="NAME", hidden=True)
@click.option("--run", default="latest", metavar="ID", help="A Dagster or MLflow run id, its start, or `previous`.")
@open_option
@json_option
def command(name: str | None, dataset: str | None, run: str, in_browser: bool, as_json: bool) -> None:
    """Open the latest report, of DATASET or of any, and print its path."""
    from ltr_assets.files import read_json
    from ltr_assets.report.runs import find_runs
    from ltr_assets.store.runs import REPORT

    (found,) = find_runs([run], name or dataset)
    if as_json:
        from ltr_assets.report.content import REPORT_JSON

        print_json(read_json(found.file("evaluation_report", REPORT_JSON)))
    else:
        show_page(found.file("evaluation_report", REPORT), in_browser)
