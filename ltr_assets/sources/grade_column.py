"""Refuses a `rating` or `score` column as the grade when it may be a product's stars or an engine's score."""

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.aliases import plain
from ltr_assets.sources.flat import further_columns, same_within
from ltr_assets.sources.kinds import infer_kind
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_text

_TELLING_DOCUMENTS = 20
_MOST_GRADES = 11
_GRADE_WORDS = r"(?i)relevan|exact|partial|perfect|excellent|good|fair|bad|match|^[ESCI]$"


def refuse_doubtful_grade(judgments: pd.DataFrame, reading: Reading, *, among_features: bool = False) -> None:
    named, mapped = reading.renamed.get("judgments.relevance", ""), reading.settings.data.columns
    if plain(named) not in ("rating", "score") or {"relevance", "judgments.relevance"} & mapped.keys():
        return
    if doubt := "stands among features" if among_features else _doubt(judgments, plain(named)):
        raise InputError(
            f"{reading.file(judgments.index[0])}: {named!r} {doubt}, so it may not be the grade. "
            f'Name the column of grades under [data.columns] in ltr.toml, as in relevance = "{named}".'
        )


def _doubt(rows: pd.DataFrame, name: str) -> str | None:
    document = next((key for key in ("doc_id", "title", "text") if key in rows), "query_id")
    pairs = rows.drop_duplicates(list({"query_id", document}))
    recurring = pairs[pairs.duplicated(document, keep=False)]

    def is_the_documents_own(column: str) -> bool:
        return recurring[document].nunique() >= _TELLING_DOCUMENTS and same_within(recurring, document, column)

    if is_the_documents_own("relevance") and recurring["relevance"].nunique() > 2:
        return "is the same for a document under every query"
    # Stars do not change with the query. An engine's score does.
    if name == "rating" and not same_within(recurring, document, "relevance"):
        return None
    for column in further_columns(rows):
        if (
            looks_like_grades(rows[column])
            and not same_within(rows, "query_id", column)
            and not is_the_documents_own(column)
        ):
            return f"stands beside {column!r}, whose values look like grades"
    return None


def looks_like_grades(column: pd.Series, *, may_be_few: bool = False) -> bool:
    """Whether the cells come from a short scale. Unless they `may_be_few`, its values must repeat."""
    kind = infer_kind(column)
    if kind not in ("number", "category", "text"):
        return False
    values = as_text(column).dropna().drop_duplicates()
    is_scale = len(values) <= (_MOST_GRADES if may_be_few else min(_MOST_GRADES, len(column) / 2))
    return is_scale and (kind == "number" or values.str.contains(_GRADE_WORDS).mean() >= 0.5)
