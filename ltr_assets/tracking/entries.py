"""What a run's settings, facts and evaluation are called in MLflow. A `/` in a metric's name makes a chart section."""

import json
import math
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from ltr_assets.store.home import ui_url
from ltr_assets.store.standing import as_text

HEADLINE = "ndcg_at_10"
TITLES = {
    "promoted": "Promoted, and live",
    "replaced": "Promoted, and since replaced",
    "rolled_back": "Promoted, and since rolled back",
    "held": "Passed, but held back",
    "rejected": "Rejected",
    "partial": "Partial",
    "failed": "Failed",
    "killed": "Killed",
}
_LONGEST_TEXT = 4000


def status_of(outcome: str) -> str:
    """A run that reached a verdict has finished, whatever the verdict."""
    return {"failed": "FAILED", "killed": "KILLED"}.get(outcome, "FINISHED")


def legal(name: str) -> str:
    """`ndcg@10` is not a legal name; `ndcg_at_10` is. A `/` is legal only between two other characters."""
    return re.sub(r"[^\w./-]|\.(?=[./])|/(?![\w-])|^/", "_", name.replace("@", "_at_")[:250])


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {legal(prefix + name): value}
    return flat


def as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    """Nested values as MLflow's parameters or tags."""
    return {name: as_text(value)[:_LONGEST_TEXT] for name, value in flattened(values).items()}


def as_numbers(values: Mapping[str, Any]) -> dict[str, float]:
    return {n: float(v) for n, v in flattened(values).items() if isinstance(v, int | float) and math.isfinite(v)}


def evaluation_metrics(summary: Mapping[str, Any], validation: Mapping[str, Any]) -> dict[str, Any]:
    """`validation` compares the model with the baseline on the validation queries, as `summary` does on test."""
    result, live = summary["comparison"], summary["live"]["comparison"] or {}
    low, high = result["gain_interval"] or (None, None)
    metrics = {
        f"baseline_{HEADLINE}": result["baseline"],
        f"model_{HEADLINE}": result["model"],
        f"ceiling_{HEADLINE}": summary["ceiling"],
        "gain": result["gain"],
        "gain_low": low,
        "gain_high": high,
        "gain_over_live": live.get("gain"),
        "test_queries": result["queries"],
        "candidate_recall": summary["candidate_recall"],
    }
    for name, held_out in (("validation", validation), ("cross_validated", summary["cross_validation"])):
        if held_out and held_out["queries"]:
            metrics |= {f"{name}_{HEADLINE}": held_out["model"], f"{name}_gain": held_out["gain"]}
    return metrics | {f"ladder/{name}": rung["metrics"] for name, rung in summary["ladder"].items()}


def saved_view() -> str:
    """The run table as MLflow saves a view of it: the best on validation first, beside what differs."""
    columns = [f"metrics.`validation_{HEADLINE}`", "metrics.`validation_gain`", "tags.`settings`"]
    state = {"orderByKey": columns[0], "orderByAsc": False, "selectedColumns": columns}
    return json.dumps({"name": "Best on validation", "createdAt": 0, "state": json.dumps(state)})


def dagster_url(run_id: str) -> str:
    return f"{ui_url('dagster')}/runs/{run_id}"


def note(links: str, outcome: str, message: str, caveat: str | None) -> str:
    """The run's description, in Markdown. The message may quote the user's data, so it goes in a code block."""
    lines = [line for text in message[:3000].splitlines() for line in textwrap.wrap(text, 110)]
    parts = [f"**{TITLES[outcome]}.** {links}", "\n".join(f"    {line}" for line in lines[:100])]
    return "\n\n".join([f"**{caveat}**", *parts] if caveat else parts)


def retitled(description: str, outcome: str) -> str:
    known = "|".join(["Promoted", *TITLES.values()])
    return re.sub(rf"(?m)^\*\*({known})\.\*\*", f"**{TITLES[outcome]}.**", description, count=1)
