"""The gate's rules, each a function of an evaluation's summary. `gate.RULES` lists them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ltr_assets.config.ranking import GateSettings

Summary = Mapping[str, Any]

_ROUNDING = 1e-12
# Retraining alone moves NDCG by about the loss that is allowed. So a loss counts when the test queries lean towards
# it at this two-sided p-value, or when it is this many times the allowance.
_LEANING, _CLEAR_LOSS = 0.2, 4
_BROKEN_SHOWN = 5


class Outcome(NamedTuple):
    """What a rule measured, and if it is broken, what to tell the user."""

    measured: str
    failure: str | None


def _outcome(measured: str, is_broken: object, failure: str) -> Outcome:
    return Outcome(measured, failure if is_broken else None)


def _against(result: Summary, other: str = "the baseline's") -> str:
    return f"{result['model']:.4f} against {other} {result['baseline']:.4f} on {result['queries']:,} queries"


def is_better(result: Summary, gate: GateSettings) -> bool:
    """Whether `model` is above `baseline` beyond chance."""
    return result["model"] > result["baseline"] and result["p_value"] <= 1 - gate.confidence + _ROUNDING


def is_worse(result: Summary, gate: GateSettings) -> bool:
    return result["model"] < result["baseline"] and result["p_value"] <= 1 - gate.confidence + _ROUNDING


def enough_queries(summary: Summary, gate: GateSettings) -> Outcome:
    count, copies = summary["comparison"]["queries"], summary.get("copies", {})
    if copies.get("all"):
        return Outcome("0", "Every test query copies a training or validation query, so that gain is only memory.")
    return _outcome(
        f"{count:,}" + (f", with {copies['count']:,} copies left out" if copies.get("count") else ""),
        count < gate.min_test_queries,
        f"There are too few test queries: the gate needs {gate.min_test_queries}. Judge more queries.",
    )


def believable_baseline(summary: Summary, gate: GateSettings) -> Outcome | None:
    if summary["comparison"]["gain"] is None and summary["comparison"]["queries"]:
        return Outcome("0", "No gain can be measured over a baseline of 0. Check that the judgments match the texts.")
    if not (gate.require_significance and (result := summary.get("random_order"))):
        return None
    measured = _against(result, "a random order's")
    return _outcome(
        measured,
        not is_better(result, gate),
        f"The baseline is not clearly better than a random order of its candidates ({measured}), so a gain over it "
        "proves nothing (gate.require_significance). Check that the texts or columns belong to their documents.",
    )


def enough_gain(summary: Summary, gate: GateSettings) -> Outcome | None:
    if (gain := summary["comparison"]["gain"]) is None:
        return None
    needed = f"The gate needs {gate.min_gain * 100:+g}% (gate.min_gain)."
    return _outcome(f"{gain:+.1%}", gain < gate.min_gain - _ROUNDING, needed)


def beyond_chance(summary: Summary, gate: GateSettings) -> Outcome | None:
    result = summary["comparison"]
    if not gate.require_significance or result["gain"] is None:
        return None
    measured, least = f"p = {result['p_value']:.2g}", math.ceil(math.log2(2 / (1 - gate.confidence)))
    failure = f"The gain may be chance: {measured} by a sign-flip test (gate.require_significance)."
    if result["queries"] < least:
        failure += f" Fewer than {least} test queries can never pass it."
    return _outcome(measured, not is_better(result, gate), failure)


def judged_only(summary: Summary, gate: GateSettings) -> Outcome | None:
    if gate.min_gain < 0 or not (result := summary.get("judged_only")):
        return None
    return _outcome(
        _against(result),
        is_worse(result, gate),
        f"Among judged documents the model is clearly worse, at {_against(result)}: it has learned which documents "
        "were judged, not which are better. Judge the pairs that the report lists.",
    )


def engine_parity(summary: Summary, gate: GateSettings) -> Outcome | None:
    if not (gate.require_engine_parity and (result := summary["ladder"].get("engine", {}).get("model_against"))):
        return None
    return _outcome(
        _against(result, "your engine's"),
        result["model"] < result["baseline"] - _ROUNDING,
        f"Your engine's own order is better, at {result['baseline']:.4f} (gate.require_engine_parity).",
    )


def past_clicks_parity(summary: Summary, gate: GateSettings) -> Outcome | None:
    result = summary["ladder"].get("past_clicks", {}).get("model_against")
    if not (gate.require_past_clicks_parity and result):
        return None
    return _outcome(
        _against(result, "the lookup's"),
        result["model"] < result["baseline"] - _ROUNDING,
        f"Sorting by past clicks is better, at {result['baseline']:.4f} (gate.require_past_clicks_parity).",
    )


def titles_found(summary: Summary, gate: GateSettings) -> Outcome | None:
    if not (titles := summary.get("titles")):
        return None
    measured, failures = [], []
    for kind, setting in (("exact", "max_title_loss"), ("damaged", "max_damaged_title_loss")):
        if not (result := titles[kind])["queries"]:
            continue
        share = f"{result['model']:.0%} of {result['queries']} {kind} titles (baseline {result['baseline']:.0%})"
        measured.append(share)
        if result["baseline"] - result["model"] > getattr(gate, setting) + _ROUNDING and is_worse(result, gate):
            failures.append(
                f"The model puts the right document first for only {share}; "
                f"try {result['lost'][0]!r:.100} (gate.{setting})."
            )
    return _outcome(" and ".join(measured), failures, " ".join(failures))


def recurring_queries(summary: Summary, gate: GateSettings) -> Outcome | None:
    if not (result := summary.get("recurring")):
        return None
    return _outcome(
        _against(result),
        result["model"] < result["baseline"] * (1 + min(gate.min_gain, 0)) - _ROUNDING,
        f"On queries that it learned from, the model is worse when they are asked again: {_against(result)}.",
    )


def must_pass(summary: Summary, _: GateSettings) -> Outcome | None:
    if not (rows := summary.get("must_pass")):
        return None
    broken = [
        f"for {row['query']!r:.100}, {row['doc_id']!r:.100} must be in the top {row['worst_rank']} and is "
        + (f"at rank {row['model']}" if row["model"] else "not among the candidates")
        for row in rows
        if not row["passed"]
    ]
    return _outcome(
        f"{len(rows) - len(broken):,} of {len(rows):,}",
        broken,
        f"The model breaks {len(broken):,} of the {len(rows):,} must-pass rows: {'; '.join(broken[:_BROKEN_SHOWN])}.",
    )


def loses_to(result: Summary, gate: GateSettings) -> bool:
    """Whether the new model, `model`, is worse than an earlier one by more than the gate allows."""
    loss, allowed = result["baseline"] - result["model"], gate.max_champion_loss * result["baseline"]
    return loss > allowed + _ROUNDING and (result["p_value"] <= _LEANING or loss > _CLEAR_LOSS * allowed)


def against_live(summary: Summary, gate: GateSettings) -> Outcome | None:
    return _against_earlier(summary.get("live", {}), "The live model", gate)


def against_best(summary: Summary, gate: GateSettings) -> Outcome | None:
    best = summary.get("best", {})
    return _against_earlier(best, f"Version {best.get('version')}, the best so far,", gate)


def _against_earlier(earlier: Summary, name: str, gate: GateSettings) -> Outcome | None:
    if not (result := earlier.get("comparison")):
        return None
    if harm := earlier.get("harm"):
        return Outcome(f"{_against(result, 'its')}, but it gives way, since it fails this gate: {harm}", None)
    return _outcome(
        _against(result, "its"),
        loses_to(result, gate),
        f"{name} is better: {result['baseline']:.4f} against {result['model']:.4f} on the {result['queries']:,} "
        f"test queries that neither trained on. gate.max_champion_loss allows {gate.max_champion_loss * 100:g}%.",
    )
