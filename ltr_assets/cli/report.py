"""`ltr report`"""

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import json_option, open_option, print_json, show_page


@click.command()
@takes_dataset()
@click.option("--run", default="latest", metavar="RUN", help="A version, a name or id of a run, or `previous`.")
@open_option
@json_option
def command(dataset: str | None, run: str, in_browser: bool, as_json: bool) -> None:
    """Open the latest report, of DATASET or of any, and print its path."""
    from ltr_assets.files import read_json
    from ltr_assets.report.runs import find_runs
    from ltr_assets.store.runs import OWN_REPORT, REPORT

    (found,) = find_runs([run], dataset)
    if as_json:
        from ltr_assets.report.content import REPORT_JSON

        print_json(read_json(found.file("evaluation_report", REPORT_JSON)))
    else:
        show_page(
            found.file(OWN_REPORT if OWN_REPORT in found.record.folders else "evaluation_report", REPORT), in_browser
        )
