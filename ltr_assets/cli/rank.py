"""`ltr rank`"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ltr_assets.cli._options import dataset_option, json_option, print_json
from ltr_assets.errors import InputError

if TYPE_CHECKING:
    from ltr_assets.ranker.batch import Asked
    from ltr_assets.ranker.ranker import BundleRanker, Result

_REASONS_SHOWN = 6
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("query", required=False)
@dataset_option
@click.option("-k", "--k", "k", type=click.IntRange(min=1), help="How many results. By default all given, or 10.")
@click.option("--candidate", "ids", multiple=True, metavar="ID", help="Rank only these. May be repeated.")
@click.option("--candidates", type=_FILE, help="A table of ids, documents or feature rows to rank.")
@click.option("--queries", type=_FILE, help="A table of queries, in place of QUERY.")
@click.option("--date", help="When the query was asked, for a model that uses it. By default now.")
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
    explain: bool,
    as_json: bool,
) -> None:
    """Rank for a query with the live model. --dataset also takes a bundle's folder.

    A model trained on supplied vectors needs --queries, with a `vector` column.
    """
    if (query is not None and queries) or (query is None and not queries and not candidates):
        raise click.UsageError("Give either a QUERY or --queries FILE. Feature rows need only --candidates FILE.")
    if ids and candidates:
        raise click.UsageError("Give either --candidate or --candidates.")
    from ltr_assets.ranker.startup import import_lightgbm_alone

    import_lightgbm_alone()
    from ltr_assets.api import Ranker
    from ltr_assets.ranker.batch import Asked, read_queries, with_candidates

    ranker = Ranker.load(dataset)
    requests = read_queries(queries) if queries else [] if query is None else [Asked(query)]
    if candidates:
        requests = with_candidates(requests, candidates, ranker)
    requests = [replace(r, candidates=ids or r.candidates, date=date or r.date) for r in requests]
    rankings = [_ranking(ranker, asked, k, explain=explain) for asked in requests]
    if not as_json:
        _print(ranker, requests, rankings)
    elif query is not None:
        print_json({"query": query, "results": rankings[0], "model_version": ranker.bundle.id})
    else:
        listed = [
            {"query_id": asked.query_id, "query": asked.query, "results": results}
            for asked, results in zip(requests, rankings, strict=True)
        ]
        print_json({"rankings": listed, "model_version": ranker.bundle.id})


def _ranking(ranker: "BundleRanker", asked: "Asked", k: int | None, *, explain: bool) -> list["Result"]:
    rank = ranker.explain if explain else ranker.rank_query
    try:
        return rank(asked.query, asked.candidates, k, date=asked.date, vector=asked.vector)
    except InputError as error:
        raise (InputError(f"{asked.place}: {error}") if asked.place else error) from None


def _print(ranker: "BundleRanker", requests: list["Asked"], rankings: list[list["Result"]]) -> None:
    from ltr_assets.cli._display import plain, print_table

    for asked, results in zip(requests, rankings, strict=True):
        if asked.query_id is not None:
            click.echo("\n" + plain(" ".join(dict.fromkeys([asked.query_id, asked.query]))))
        documents = ranker.documents([result.doc_id for result in results])
        print_table(["#", "Score", "Document", ""], _rows(results, documents))


def _rows(results: list["Result"], documents: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    from ltr_assets.ranker.request import title_of

    for rank, result in enumerate(results, 1):
        yield rank, f"{result.score:.4f}", result.doc_id, title_of(documents.get(result.doc_id, {}))
        for name, share in list(result.get("contributions", {}).items())[:_REASONS_SHOWN]:
            value = result.features[name]
            yield "", f"{share:+.4f}", "", f"  {name} = {'missing' if value is None else format(value, '.4g')}"
