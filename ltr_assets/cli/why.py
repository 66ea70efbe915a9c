"""`ltr why`"""

from pathlib import Path
from typing import Any

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import json_option, print_json

_REASONS_SHOWN = 5
_LEAST_GAP = 0.005


@click.command()
@takes_dataset("query", "doc_id", required=True)
@click.option(
    "--candidates",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of ids, documents or feature rows to rank, in place of retrieving.",
)
@click.option("--date", help="When the query was asked, for a model that uses it. By default now.")
@click.option("--vector", help='The query\'s vector, as in "[0.1, 0.2]", for a model trained on supplied vectors.')
@json_option
def command(
    dataset: str | None,
    query: str,
    doc_id: str,
    candidates: Path | None,
    date: str | None,
    vector: str | None,
    as_json: bool,
) -> None:
    """Say why a document ranks where it does for a query. DATASET may be a bundle's folder."""
    from ltr_assets.ranker.startup import import_lightgbm_alone

    import_lightgbm_alone()
    from ltr_assets.python_api.ranker import Ranker
    from ltr_assets.ranker.batch import FileRequest, with_candidates
    from ltr_assets.ranker.why import why
    from ltr_assets.request import Request

    ranker, request = Ranker.load(dataset), Request(query, date=date, vector=vector)
    if candidates:
        request = with_candidates([FileRequest(request)], candidates, ranker)[0].request
    answer = why(ranker, request, doc_id)
    if as_json:
        print_json(answer)
    else:
        _print(answer)


def _print(answer: dict[str, Any]) -> None:
    from ltr_assets.cli._display import plain, print_table

    click.echo(plain(f"{answer['doc_id']}  {answer['title']}".rstrip()))
    baseline = f"at rank {answer['baseline_rank']}" if answer["baseline_rank"] else "nowhere: it does not retrieve it"
    ranks = f"at rank {answer['model_rank']} of {answer['candidates']}, and the baseline {baseline}."
    if answer["retrieved"]:
        click.echo(plain(f"It was found by: {', '.join(answer['found_by'])}.") + f"\nThe model puts it {ranks}")
    else:
        click.echo("It was not retrieved: no source has it among its best (retrieval.depth).")
        click.echo(f"As a candidate, the model would put it {ranks}")
    if above := answer["above"]:
        click.echo(f"\nThe top {len(above)}, all above its score of {answer['score']:.2f}:")
        rows = [(str(rank), f"{one['score']:.2f}", one["doc_id"], one["title"]) for rank, one in enumerate(above, 1)]
        print_table(["#", "Score", "Document", ""], rows, header=False)
    other = "the mean of those" if above else "the second result"
    for heading, sign in ((f"It loses to {other} on:", -1), (f"It beats {other} on:", 1)):
        if reasons := [reason for reason in answer["reasons"] if sign * reason["contribution"] > _LEAST_GAP]:
            click.echo(f"\n{heading}")
            rows = [("", f"{one['contribution']:+.2f}", one["signal"], "") for one in reasons[:_REASONS_SHOWN]]
            print_table(["", "", "", ""], rows, header=False)
