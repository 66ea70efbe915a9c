"""What the log says about one search."""

from collections.abc import Mapping, Sequence
from typing import Any

from ltr_assets.normalise import well_formed
from ltr_assets.ranker.pages import Ranking, Result
from ltr_assets.ranker.request_reader import MAX_FIELDS
from ltr_assets.ranker.text_source import TextSource
from ltr_assets.serving.live_model import Served

_MOST_COLUMNS = MAX_FIELDS - 100  # leaves room for the caller's own


def logged_columns(served: Served) -> list[str]:
    """The columns that may differ by the time of training, such as a price. Text is left to the documents file."""
    source = served.ranker.source
    if isinstance(source, TextSource):
        names = [column.source for column in source.stored.layout.columns if column.source != "date"]
    else:
        names = list(served.inputs())
    return names[:_MOST_COLUMNS]


def log_entry(
    served: Served,
    arguments: Mapping[str, Any],
    ranking: Ranking,
    results: Sequence[Result],
    teams: Mapping[str, str | None],
) -> dict[str, Any]:
    """`results` are those shown, with `logged_columns` among their fields."""
    columns, bundle = logged_columns(served), served.ranker.bundle
    context, is_supplied = ranking.context.items(), served.is_text and not bundle.has_encoder
    shown = [
        {"doc_id": result.doc_id, "position": position, "values": {name: result.fields.get(name) for name in columns}}
        | ({"team": team} if (team := teams.get(result.doc_id)) else {})
        for position, result in enumerate(results, arguments.get("offset", 0) + 1)
    ]
    return {
        "time": f"{ranking.date.isoformat(timespec='microseconds')}Z",
        "query": arguments["query"].strip(),
        "context": {
            well_formed(name): well_formed(value) if isinstance(value, str) else value for name, value in context
        },
        "results": shown,
        "dataset": bundle.about["dataset"],
        "version": served.version,
        "model_version": bundle.id,
    } | ({"vector": arguments.get("vector")} if is_supplied else {})
