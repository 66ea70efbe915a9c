"""Ids and product codes, which a user may type in place of a query."""

import re
from collections.abc import Container
from typing import Any

import pandas as pd

from ltr_assets.schema import column_kind

_CODE_NAME = re.compile(r"(^|[\W_])(id|sku|ean|upc|gtin|isbn|asin|mpn|code|barcode)\d*$|(part|item|model).?n", re.I)
_PUNCTUATION = re.compile(r"[\W_]+")
_LEAST_SHARE = 0.9
_SAMPLED_VALUES = 1000
_SHORTEST_CODE = 5


def identifier_columns(documents: pd.DataFrame) -> list[str]:
    """`doc_id`, and the columns with a value for each document that are named like codes or look like them."""
    found = ["doc_id"]
    for name in documents.columns.drop(["doc_id", "title", "text"], errors="ignore"):
        values = documents[name].dropna().head(_SAMPLED_VALUES)
        if values.empty or values.nunique() < _LEAST_SHARE * len(values):
            continue
        is_text = column_kind(values) == "text"
        if _CODE_NAME.search(name) or (is_text and values.str.fullmatch(r"\S*\d\S*").mean() >= _LEAST_SHARE):
            found.append(name)
    return found


def code_of(value: Any) -> str:
    """An id without case and punctuation; empty for a missing one. A column of numbers holds them as floats."""
    if isinstance(value, float):
        value = int(value) if value.is_integer() else ""
    return _PUNCTUATION.sub("", str(value).casefold()) if isinstance(value, str | int) else ""


def may_be_id(query: str, words: Container[str]) -> bool:
    """A long code with a digit may be an id, and so may one word that no document has. `1984` and `mp3` are words."""
    code, is_one_word = code_of(query), len(query.split()) == 1
    is_code = len(code) >= _SHORTEST_CODE and any(map(str.isdigit, code))
    return is_code or (is_one_word and bool(code) and code not in words)
