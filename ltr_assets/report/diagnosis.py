"""Which of four things a rejected model was short of: candidate recall, test queries, headroom or signal."""

import math
from collections.abc import Mapping
from typing import Any

_ROOM_NEEDED = 1.5  # no model comes near a perfect order, so the most that is possible must be well above the gate
_LOW_RECALL = 0.5


def diagnose(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One entry for each of the four causes, with its value. Those that apply are `short` and have `advice`."""
    result, gate, failures = summary["comparison"], summary["gate"], summary["verdict"]["failures"]
    baseline, ceiling, recall, count = (
        result["baseline"],
        summary["ceiling"],
        summary["candidate_recall"],
        result["queries"],
    )
    answerable = 1 - summary["queries_with_nothing_relevant"] / count
    comfortable = baseline * (1 + _ROOM_NEEDED * gate["min_gain"])
    too_small = "gain" in failures or "baseline" in failures
    no_room = too_small and (answerable < comfortable or not answerable)
    few_found = too_small and answerable > 0 and (recall < _LOW_RECALL or ceiling < comfortable <= answerable)
    may_pass = bool(result["gain_interval"]) and result["gain_interval"][1] >= gate["min_gain"]
    unsure = "test_queries" in failures or (may_pass and bool({"gain", "significance"} & set(failures)))
    beaten = bool({"engine", "past_clicks", "live", "best", "judged_only"} & set(failures))
    weak = (
        beaten
        or (too_small and not no_room and not few_found)
        or ("significance" in failures and not (too_small or unsure))
    )

    def entry(name: str, short: bool, value: str, meaning: str, advice: str) -> dict[str, Any]:
        return {"name": name, "short": short, "value": value, "meaning": meaning, "advice": advice if short else None}

    low, high = result["difference_interval"]
    return [
        entry(
            "Candidate recall",
            few_found,
            f"{recall:.0%}" if answerable else "–",
            "of a query's relevant documents are among its candidates.",
            "No ranker can place the rest. Raise retrieval.depth, try another encoder, or give deeper candidates.",
        ),
        entry(
            "Test queries",
            unsure,
            f"{count:,}",
            f"measure the difference in NDCG@10 to within ±{(high - low) / 2:.3f}."
            if count > 1
            else "gives no interval.",
            _more_queries(result, gate),
        ),
        entry(
            "Headroom",
            no_room,
            f"{ceiling / baseline - 1:+.1%}" if baseline else "–",
            "is what a perfect order of the candidates would gain." if baseline else "A baseline of 0 gives no ratio.",
            "The baseline is near the best that these judgments allow. Judge harder queries, or lower gate.min_gain."
            if answerable
            else "No test query has a relevant document. Check the judgments.",
        ),
        entry(
            "Signal",
            weak,
            f"{(result['model'] - baseline) / (ceiling - baseline):.0%}" if ceiling > baseline + 1e-9 else "–",
            "of the way from the baseline to a perfect order is covered by the model.",
            "Add what text similarity cannot see (dates, popularity, further fields), or judge more training queries.",
        ),
    ]


def _more_queries(result: Mapping[str, Any], gate: Mapping[str, Any]) -> str:
    if result["queries"] < gate["min_test_queries"]:
        return f"The gate needs at least {gate['min_test_queries']}. Judge more queries."
    low, difference = result["difference_interval"][0], result["model"] - result["baseline"]
    if low <= 0 and difference > 1e-9:
        # An interval narrows with the square root of the count.
        needed = math.ceil(result["queries"] * ((difference - low) / difference) ** 2) + 1
        return f"Judge more queries: a difference of this size would stand clear of 0 with about {needed:,}."
    return "The interval holds gains that would pass, and gains that would not. Judge more queries."
