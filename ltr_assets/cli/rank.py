"""`ltr rank`"""

import click

from ltr_assets.cli._options import dataset_option, json_option, print_json

_REASONS_SHOWN = 6


@click.command()
@click.argument("query")
@dataset_option
@click.option("-k", "--k", "k", type=click.IntRange(min=1), help="How many results. By default 10.")
@click.option("--candidate", "candidates", multiple=True, metavar="ID", help="Rank only these. May be repeated.")
@click.option("--date", help="When the query was asked, for a model that uses it. By default now.")
@click.option("--explain", is_flag=True, help="Show the features' values and contributions.")
@json_option
def command(
    query: str,
    dataset: str | None,
    k: int | None,
    candidates: tuple[str, ...],
    date: str | None,
    explain: bool,
    as_json: bool,
) -> None:
    """Rank the corpus for a query with the live model. --dataset also takes a bundle's folder."""
    from ltr_assets.api import Ranker

    ranker = Ranker.load(dataset)
    results = (ranker.explain if explain else ranker.rank_query)(query, candidates or None, k, date=date)
    if as_json:
        print_json({"query": query, "results": results, "model_version": ranker.bundle.id})
        return
    from ltr_assets.cli._display import print_table

    documents, rows = ranker.documents([result.doc_id for result in results]), []
    for rank, result in enumerate(results, 1):
        document = documents[result.doc_id]
        rows.append(
            (
                str(rank),
                f"{result.score:.4f}",
                result.doc_id,
                (document.get("title") or document.get("text") or "")[:100],
            )
        )
        for name, share in list(result.get("contributions", {}).items())[:_REASONS_SHOWN]:
            value = result.features[name]
            rows.append(("", f"{share:+.4f}", "", f"  {name} = {'missing' if value is None else format(value, '.4g')}"))
    print_table(["#", "Score", "Document", "Title"], rows)
