"""What a run's settings, facts and evaluation are called in MLflow."""

import json
import math
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from ltr_assets.store.endings import Ending
from ltr_assets.store.home import ui_url

STATUSES = {
    "promoted": "FINISHED",
    "partial": "FINISHED",
    "rejected": "FAILED",
    "failed": "FAILED",
    "killed": "KILLED",
}
HEADLINE = "ndcg_at_10"
_LONGEST_TEXT = 4000


def legal(name: str) -> str:
    """`ndcg@10` is not a legal name; `ndcg_at_10` is."""
    return re.sub(r"[^\w.-]|\.(?=\.)", "_", name.replace("@", "_at_"))[:250]


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {legal(prefix + name): value}
    return flat


def as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    """For parameters and tags."""
    return {
        name: (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:_LONGEST_TEXT]
        for name, value in flattened(values).items()
    }


def as_numbers(values: Mapping[str, Any]) -> dict[str, float]:
    return {n: float(v) for n, v in flattened(values).items() if isinstance(v, int | float) and math.isfinite(v)}


def evaluation_metrics(summary: Mapping[str, Any]) -> dict[str, Any]:
    result, live = summary["comparison"], summary["champion"]["comparison"] or {}
    low, high = result["gain_interval"] or (None, None)
    return {
        f"baseline_{HEADLINE}": result["baseline"],
        f"model_{HEADLINE}": result["model"],
        f"ceiling_{HEADLINE}": summary["ceiling"],
        "gain": result["gain"],
        "gain_low": low,
        "gain_high": high,
        "gain_over_live": live.get("gain"),
        "test_queries": result["queries"],
        "candidate_recall": summary["candidate_recall"],
        "ladder": {name: rung["metrics"] for name, rung in summary["ladder"].items()},
    }


def dagster_url(run_id: str) -> str:
    return f"{ui_url('dagster')}/runs/{run_id}"


def note(run_id: str, ending: Ending | None = None, caveat: str | None = None) -> str:
    """Markdown. The message may quote the user's data, so it stands in a code block."""
    parts = [f"[This run in Dagster]({dagster_url(run_id)})"]
    if ending:
        lines = [line for text in ending.message[:3000].splitlines() for line in textwrap.wrap(text, 110)]
        parts = [f"**{ending.outcome.capitalize()}.** {parts[0]}", "\n".join(f"    {line}" for line in lines[:100])]
    return "\n\n".join([f"**{caveat}**", *parts] if caveat else parts)
