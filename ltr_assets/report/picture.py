"""The headline and the main charts as a PNG, for Dagster and MLflow. It holds none of the user's text."""

import base64
import io
from collections.abc import Mapping
from typing import Any

from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.report.charts import query_bars

PICTURE = "report.png"
_COLOURS = {"model": "#2f5fd0", "baseline": "#6f7a8c"}
_WIN, _LOSS, _MUTED, _OTHER = "#0f7b6c", "#b8480f", "#5d6675", "#c9ced7"
_STYLE = {"font.size": 11, "axes.spines.top": False, "axes.spines.right": False, "axes.titlelocation": "left"}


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
    from matplotlib import style  # slow to import
    from matplotlib.figure import Figure

    summary, png = content["summary"], io.BytesIO()
    count, min_gain = summary["comparison"]["queries"], summary["gate"]["min_gain"]
    caption = f"{count:,} test queries. The gate needs {min_gain * 100:+g}%."
    with style.context(["default", _STYLE]):
        figure = Figure((11, 4.9))
        figure.text(0.03, 0.9, headline(summary), color=_WIN if summary["verdict"]["passed"] else _LOSS, size=20)
        figure.text(0.03, 0.83, f"{caption} {SYNTHETIC_NOTE}" if summary["synthetic"] else caption, color=_MUTED)
        _ladder(figure.add_axes((0.26, 0.13, 0.24, 0.58), title="NDCG@10", xlim=(0, 1)), summary)
        _changes(figure.add_axes((0.63, 0.13, 0.34, 0.58), title="Model minus baseline, by query"), content)
        figure.savefig(png, format="png")
    return png.getvalue()


def _ladder(axes: Any, summary: Mapping[str, Any]) -> None:
    for row, (name, rung) in enumerate(summary["ladder"].items()):
        axes.barh(row, rung["metrics"]["ndcg@10"], 0.6, color=_COLOURS.get(name, _OTHER))
        axes.text(1.04, row, f"{rung['metrics']['ndcg@10']:.3f}", va="center")
    axes.set_yticks(range(len(summary["ladder"])), [rung["label"] for rung in summary["ladder"].values()])
    axes.invert_yaxis()
    needed = summary["comparison"]["baseline"] * (1 + summary["gate"]["min_gain"])
    axes.axvline(min(1, needed), color="black", linewidth=1, clip_on=False)
    axes.set_xlabel(f"The line is the gate: {needed:.3f}")


def _changes(axes: Any, content: Mapping[str, Any]) -> None:
    bars, result = query_bars(content["queries"]), content["summary"]["comparison"]
    edges = [*(bar["left"] for bar in bars), 100]
    for side, colour in ((max, _WIN), (min, _LOSS)):
        axes.stairs([side(bar["change"], 0) for bar in bars], edges, fill=True, color=colour)
    axes.axhline(0, color=_MUTED, linewidth=1)
    axes.set(xticks=[], xlabel=f"{result['wins']:,} won, {result['ties']:,} tied, {result['losses']:,} lost")
