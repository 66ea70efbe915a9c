"""A model in a search engine's own format. One file a target."""

import re
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from ltr_assets.errors import InputError, suggest
from ltr_assets.export.forest import Export, Forest
from ltr_assets.learners import load_model
from ltr_assets.learners.trees import TreeModel
from ltr_assets.ranker.bundle import Bundle

__all__ = ["TARGETS", "Export", "export_model"]

TARGETS = ("opensearch", "solr", "vespa", "painless")
"""Each is a module here with a function `write(forest, name)`."""


def export_model(
    folder: Path,
    target: str,
    *,
    name: str | None = None,
    rename: Mapping[str, str] | None = None,
    missing_as_zero: bool = False,
) -> Export:
    """The bundle in `folder`, for `target`. Features have the names of the table's columns, or those in `rename`.

    `missing_as_zero` is for a table that has 0 where the engine has no value.
    """
    if target not in TARGETS:
        raise InputError(f"{target!r} is no export target. {suggest(target, TARGETS)}")
    bundle, model = Bundle.open(folder), load_model(folder)
    about = bundle.about
    if about["kind"] != "table":
        raise InputError(
            f"A search engine cannot supply this model's features: {', '.join(about['features'])}. They are computed "
            "here from text, and even an engine's BM25 is another number. Have the engine log its own features for "
            "your judged pairs, save them as a table (query_id, doc_id, relevance and a column a feature), and train "
            "on that with `ltr run`. docs/exports.md has the steps."
        )
    if not isinstance(model, TreeModel):
        raise InputError(
            f"The {about['learner']} learner's model is not made of trees, and only trees can be exported. "
            "Train with another model.learner, such as lambdarank."
        )
    names = _renamed(list(about["columns"].values()), rename or {})
    name = name or re.sub(r"\W", "_", f"ltr_{about['dataset']}_{bundle.id[:8]}", flags=re.ASCII)
    return import_module(f"{__name__}.{target}").write(Forest.of(model, names, missing_as_zero=missing_as_zero), name)


def _renamed(columns: list[str], rename: Mapping[str, str]) -> list[str]:
    for column in rename:
        if column not in columns:
            raise InputError(f"The model has no column {column!r} to rename. {suggest(column, columns)}")
    names = [rename.get(column, column) for column in columns]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Two columns would be named {repeated[0]!r}. Give each its own name.")
    return names
