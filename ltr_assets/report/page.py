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
from ltr_assets.report.finder import packed
from ltr_assets.report.judging import REVIEW_FILE, review_csv
from ltr_assets.report.ranking_pair import shortened

_TEMPLATES = Path(__file__).with_name("templates")


def render(content: Mapping[str, Any]) -> str:
    """The page for the content of an `evaluation` or a `comparison`, as its `kind` says."""
    review = _base64(review_csv(content["judging"]["pairs"]))
    return render_page({**content, "review": review, "listed": _base64(packed(content))})


def render_page(content: Mapping[str, Any]) -> str:
    """Any `kind` of content in the report's frame and style."""
    style, script = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    template = _environment().get_template(f"{content['kind']}.html")
    return template.render(
        {"listed": "", **content},
        style=Markup(style),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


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
