"""`ltr rank`"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import json_option, print_json
from ltr_assets.errors import InputError

if TYPE_CHECKING:
    from ltr_assets.ranker.batch import FileRequest
    from ltr_assets.ranker.pages import Ranking
    from ltr_assets.ranker.ranker import BundleRanker

_REASONS_SHOWN = 6
_FILTER = '{"brand": "Acme", "price": {"lt": 500}}'
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _parse_filter(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError):
        raise click.BadParameter(f"{text!r:.80} is not JSON. Write it as '{_FILTER}', with the quotes.") from None


def _parse_context(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{wrong[0]!r:.80} has no value. Write it as device=phone.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@takes_dataset("query", is_dataset=lambda _, options: options["queries"] is not None)
@click.option("-k", "--k", "k", type=click.IntRange(min=1), help="How many results. By default all given, or 10.")
@click.option("--candidate", "ids", multiple=True, metavar="ID", help="Rank only these. May be repeated.")
@click.option("--candidates", type=_FILE, help="A table of ids, documents or feature rows to rank.")
@click.option("--queries", type=_FILE, help="A table of queries, in place of QUERY.")
@click.option("--date", help="When the query was asked, for a model that uses it. By default now.")
@click.option(
    "--context", multiple=True, metavar="NAME=VALUE", callback=_parse_context, help="About the search. May be repeated."
)
@click.option("--filter", "conditions", metavar="JSON", callback=_parse_filter, help=f"Only such documents: {_FILTER}")
@click.option("--offset", type=click.IntRange(min=0), default=0, help="Skip this many results, for a later page.")
@click.option("--field", "fields", multiple=True, metavar="COLUMN", help="Show this column. May be repeated.")
@click.option("--explain", is_flag=True, help="Show the features' values and contributions.")
@json_option
def command(
    query: str | None,
    dataset: str | None,
    k: int | None,
    ids: tuple[str, ...],
    candidates: Path | None,
    queries: Path | None,
    date: str | None,
    context: dict[str, str],
    conditions: Any,
    offset: int,
    fields: tuple[str, ...],
    explain: bool,
    as_json: bool,
) -> None:
    """Rank for a query with the live model. DATASET may be a bundle's folder.

    A model trained on supplied vectors needs --queries, with a `vector` column.
    """
    if (query is not None and queries) or (query is None and not queries and not candidates):
        raise click.UsageError("Give either a QUERY or --queries FILE. Feature rows need only --candidates FILE.")
    if ids and candidates:
        raise click.UsageError("Give either --candidate or --candidates.")
    from ltr_assets.ranker.startup import import_lightgbm_alone

    import_lightgbm_alone()
    from ltr_assets.python_api.ranker import Ranker
    from ltr_assets.ranker.batch import FileRequest, read_queries, with_candidates
    from ltr_assets.request import Request

    ranker = Ranker.load(dataset)
    requests = read_queries(queries, ranker) if queries else [] if query is None else [FileRequest(Request(query))]
    if candidates:
        requests = with_candidates(requests, candidates, ranker)
    page = {"k": k, "filter": conditions, "offset": offset, "fields": fields or None}
    requests = [
        r.changed(candidates=ids or r.request.candidates, date=date or r.request.date, **page) for r in requests
    ]
    requests = [r.changed(context=(r.request.context or {}) | context) for r in requests]
    rankings = list(_rankings(ranker, requests, explain=explain))
    if not as_json:
        _print(ranker, requests, rankings)
    elif query is not None:
        print_json({"query": query, **rankings[0].as_json(), "model_version": ranker.bundle.id})
    else:
        listed = [
            {"query_id": asked.query_id, "query": asked.request.query, **results.as_json()}
            for asked, results in zip(requests, rankings, strict=True)
        ]
        print_json({"rankings": listed, "model_version": ranker.bundle.id})


def _rankings(ranker: "BundleRanker", requests: list["FileRequest"], *, explain: bool) -> Iterator["Ranking"]:
    rank = ranker.explain if explain else ranker.rank_query
    rankings = ranker.each(lambda _, request: rank(**vars(request)), [asked.request for asked in requests])
    for asked in requests:
        try:
            yield next(rankings)
        except InputError as error:
            raise (InputError(f"{asked.place}: {error}") if asked.place else error) from None


def _print(ranker: "BundleRanker", requests: list["FileRequest"], rankings: list["Ranking"]) -> None:
    from ltr_assets.cli._display import plain, print_table

    for asked, results in zip(requests, rankings, strict=True):
        if asked.query_id is not None:
            click.echo("\n" + plain(" ".join(dict.fromkeys([asked.query_id, asked.request.query]))))
        documents = ranker.documents([result.doc_id for result in results])
        header = ["#", "Score", "Document", "", *dict.fromkeys(asked.request.fields or ())]
        print_table(header, _rows(results, documents, asked.request.offset))
        if results.unknown:
            click.echo(plain(f"Not in the catalogue: {', '.join(results.unknown)}"))


def _rows(results: "Ranking", documents: dict[str, Any], offset: int) -> Iterator[tuple[Any, ...]]:
    from ltr_assets.ranker.request_reader import title_of

    for rank, result in enumerate(results, offset + 1):
        cells = ["" if value is None else value for value in result.get("fields", {}).values()]
        yield rank, f"{result.score:.4f}", result.doc_id, title_of(documents.get(result.doc_id, {})), *cells
        for name, share in list(result.get("contributions", {}).items())[:_REASONS_SHOWN]:
            value = result.features[name]
            yield "", f"{share:+.4f}", "", f"  {name} = {'missing' if value is None else format(value, '.4g')}"
