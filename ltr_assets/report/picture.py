"""The headline and the main charts as a PNG, for Dagster and MLflow. It holds none of the user's text."""

import base64
import io
from collections.abc import Mapping
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.report.charts import axis, query_bars

PICTURE = "report.png"
_INK, _MUTED, _RULE = "#1b2230", "#5d6675", "#e3e6eb"
_COLOURS = {"model": "#2f5fd0", "baseline": "#6f7a8c"}
_WIN, _LOSS = "#0f7b6c", "#b8480f"
_TOP, _BOTTOM = 150, 440


def headline(summary: Mapping[str, Any]) -> str:
    result = summary["comparison"]
    reached = (
        "no gain can be measured" if result["gain"] is None else f"{result['gain']:+.1%} NDCG@10 over the baseline"
    )
    return f"{'Passed' if summary['verdict']['passed'] else 'Rejected'}: {reached}"


def markdown(summary: Mapping[str, Any], png: bytes) -> str:
    note = f"{SYNTHETIC_NOTE}\n\n" if summary["synthetic"] else ""
    image = f"![The ladder, and each query's change](data:image/png;base64,{base64.b64encode(png).decode()})"
    return f"**{headline(summary)}**\n\n{note}{image}"


def picture(content: Mapping[str, Any]) -> bytes:
    summary = content["summary"]
    image = Image.new("RGB", (1100, 490), "white")
    draw = ImageDraw.Draw(image)
    _text(draw, 30, 42, headline(summary), _WIN if summary["verdict"]["passed"] else _LOSS, size=28)
    caption = (
        f"{summary['comparison']['queries']:,} test queries. The gate needs {summary['gate']['min_gain'] * 100:+g}%."
    )
    _text(draw, 30, 78, f"{caption} {SYNTHETIC_NOTE}" if summary["synthetic"] else caption)
    _ladder(draw, summary)
    _changes(draw, content["queries"], summary["comparison"])
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=3)
    return png.getvalue()


def _ladder(draw: ImageDraw.ImageDraw, summary: Mapping[str, Any]) -> None:
    left, width, step = 250, 220, (_BOTTOM - _TOP) / len(summary["ladder"])
    _text(draw, 30, _TOP - 24, "NDCG@10", _INK)
    for row, (name, rung) in enumerate(summary["ladder"].items()):
        y, value = _TOP + (row + 0.5) * step, rung["metrics"]["ndcg@10"]
        _text(draw, 30, y, rung["label"], _INK if name in _COLOURS else _MUTED)
        draw.rectangle((left, y - 8, left + width * value, y + 8), _COLOURS.get(name, "#c9ced7"))
        _text(draw, left + width + 62, y, f"{value:.3f}", _INK, anchor="rm")
    needed = left + width * min(1, summary["comparison"]["baseline"] * (1 + summary["gate"]["min_gain"]))
    draw.line((needed, _TOP, needed, _BOTTOM + 6), _INK)
    _text(draw, needed, _BOTTOM + 20, "gate", anchor="mm")


def _changes(draw: ImageDraw.ImageDraw, queries: Mapping[str, list[Any]], result: Mapping[str, Any]) -> None:
    left, width, bars = 630, 440, query_bars(queries)
    scale = axis([0, *(bar["change"] for bar in bars)])

    def y(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * scale.at(value) / 100

    _text(draw, left, _TOP - 24, "Model minus baseline, by query", _INK)
    for tick in scale.ticks:
        draw.line((left, y(tick), left + width, y(tick)), _RULE if tick else _MUTED)
        _text(draw, left - 8, y(tick), f"{tick:+g}" if tick else "0", anchor="rm")
    for bar in bars:
        if bar["change"]:
            x, (top, bottom) = left + width * bar["left"] / 100, sorted((y(0), y(bar["change"])))
            draw.rectangle((x, top, x + width * bar["width"] / 100, bottom), _WIN if bar["change"] > 0 else _LOSS)
    counts = f"{result['wins']:,} won, {result['ties']:,} tied, {result['losses']:,} lost"
    _text(draw, left + width / 2, _BOTTOM + 20, counts, anchor="mm")


def _text(
    draw: ImageDraw.ImageDraw,
    x: float,
    y: float,
    text: str,
    colour: str = _MUTED,
    *,
    size: int = 16,
    anchor: str = "lm",
) -> None:
    draw.text((x, y), text, colour, _font(size), anchor)


_font = cache(ImageFont.load_default)
