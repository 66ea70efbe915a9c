"""Whether a model may go live, and if not, why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ltr_assets.config.ranking import GateSettings

SYNTHETIC_NOTE = "The data is synthetic: this gain proves only the plumbing."
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Verdict:
    """`failures` maps each rule that was broken to what to tell the user; `message` is the whole account."""

    passed: bool
    failures: dict[str, str]
    message: str


def judge(summary: Mapping[str, Any], gate: GateSettings) -> Verdict:
    """Apply the gate to an evaluation's summary."""
    result = summary["comparison"]
    reached = (
        f"NDCG@10 is {result['model']:.4f} against the baseline's {result['baseline']:.4f} "
        f"on {result['queries']:,} test queries"
    )
    if result["gain"] is not None:
        low, high = result["gain_interval"]
        reached += f": a gain of {result['gain']:+.1%} ({gate.confidence:.0%} interval {low:+.1%} to {high:+.1%})"
    failures = dict(_failures(summary, gate))
    sentences = [f"{reached}.", *failures.values()]
    if failures:
        sentences.append(_headroom(summary, gate))
    if summary.get("synthetic"):
        sentences.append(SYNTHETIC_NOTE)
    return Verdict(not failures, failures, " ".join(sentences))


def _failures(summary: Mapping[str, Any], gate: GateSettings) -> Iterator[tuple[str, str]]:
    result = summary["comparison"]
    if result["queries"] < gate.min_test_queries:
        yield (
            "test_queries",
            f"There are too few test queries: the gate needs {gate.min_test_queries}. Judge more queries.",
        )
    if result["gain"] is None:
        if result["queries"]:
            yield "baseline", "No gain can be measured over a baseline of 0. Check that the judgments match the texts."
        return
    if result["gain"] < gate.min_gain - _ROUNDING:
        yield "gain", f"The gate needs {gate.min_gain * 100:+g}% (gate.min_gain)."
    if gate.require_significance and result["gain_interval"][0] <= 0:
        yield (
            "significance",
            "The interval does not lie above 0, so the gain may be chance (gate.require_significance).",
        )
    engine = summary["ladder"].get("engine", {}).get("model_against")
    if gate.require_engine_parity and engine and engine["model"] < engine["baseline"] - _ROUNDING:
        yield "engine", f"Your engine's own order is better, at {engine['baseline']:.4f} (gate.require_engine_parity)."
    live = summary.get("champion", {}).get("comparison")
    if live and live["model"] < live["baseline"] * (1 - gate.max_champion_loss) - _ROUNDING:
        yield (
            "champion",
            f"The live model is better: {live['baseline']:.4f} against {live['model']:.4f} on the {live['queries']:,} "
            f"test queries that neither trained on. gate.max_champion_loss allows {gate.max_champion_loss * 100:g}%.",
        )


def _headroom(summary: Mapping[str, Any], gate: GateSettings) -> str:
    baseline, ceiling = summary["comparison"]["baseline"], summary["ceiling"]
    sentence = f"A perfect ranking of these candidates would reach {ceiling:.4f}"
    if not baseline:
        return f"{sentence}."
    most = ceiling / baseline - 1
    if most < gate.min_gain:
        return f"{sentence}, a gain of {most:+.1%} at most, so {gate.min_gain * 100:g}% is out of reach."
    if "gain" in dict(_failures(summary, gate)) and most < 1.5 * gate.min_gain:
        return f"{sentence}, a gain of {most:+.1%} at most: the baseline leaves little room for that much."
    return f"{sentence}, a gain of {most:+.1%} at most."
