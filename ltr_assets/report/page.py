"""Draws a report's content as one HTML file that loads nothing else."""

import base64
import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.report import charts
from ltr_assets.report.judging import REVIEW_FILE, review_csv
from ltr_assets.report.pairing import shortened

MOST_LISTED = 5000
_TEMPLATES = Path(__file__).with_name("templates")


def render(content: Mapping[str, Any]) -> str:
    """The page for the content of an `evaluation` or a `comparison`, as its `kind` says."""
    style, script = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    template = _environment().get_template(f"{content['kind']}.html")
    return template.render(
        content,
        style=Markup(style),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        review=_base64(review_csv(content["judging"]["pairs"])),
        listed=_listed(content["queries"]),
    )


def _listed(queries: Mapping[str, list[Any]]) -> list[list[Any]]:
    """The rows of the searchable table: past MOST_LISTED, those at both ends, which changed most."""
    rows = list(zip(*(queries[name] for name in ("query_id", "query", "baseline", "model")), strict=True))
    if len(rows) > MOST_LISTED:
        rows = rows[: MOST_LISTED // 2] + rows[-MOST_LISTED // 2 :]
    return [[shortened(query_id, 40), *rest] for query_id, *rest in rows]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"f": _formatted, "shortened": shortened}
    environment.globals |= {"charts": charts, "SYNTHETIC_NOTE": SYNTHETIC_NOTE, "REVIEW_FILE": REVIEW_FILE}
    return environment


def _formatted(value: float | None, form: str = ".4f") -> str:
    """With a true minus sign, and a dash where there is no value."""
    return "–" if value is None else format(value, form).replace("-", "−")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
