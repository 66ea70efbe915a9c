"""Checking a request's context, and reading its values as training read the log's."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.aliases import plain
from ltr_assets.sources.cells import CellReader

MAX_NAMES = 200
_MAX_CHARS = 1000


def read_context(context: Any, kinds: Mapping[str, str], cells: Callable[[str], CellReader]) -> dict[str, Any]:
    """The context with the model's own names typed by their `kinds`. Other names are kept, for a later model's log."""
    if context is None:
        return {}
    if not isinstance(context, Mapping):
        raise InputError(f'The context is {context!r:.80}. Give it as a mapping, such as {{"device": "phone"}}.')
    if len(context) > MAX_NAMES:
        raise InputError(f"The context has {len(context):,} names; the limit is {MAX_NAMES}. Send fewer.")
    known, typed = {plain(name): name for name in kinds}, {}
    for name, value in context.items():
        what = f"`{name!s:.80}` of the context"
        if not isinstance(name, str) or not pd.api.types.is_scalar(value) or len(f"{name}{value}") > _MAX_CHARS:
            raise InputError(f"{what} is {value!r:.80}. Give a name a number, true, false or a short text.")
        if (own := known.get(plain(name))) is None:
            typed[name] = value
        else:
            typed[own] = (cells(own).number if kinds[own] == "number" else cells(own).text)(value, what)
    return typed
