"""Whether a model may go live, and if not, why."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ltr_assets.config.ranking import GateSettings
from ltr_assets.evaluation import rules
from ltr_assets.evaluation.rules import Outcome

SYNTHETIC_NOTE = "The data is synthetic: this gain proves only the plumbing."
_THOROUGH_NOTE = 'For more signal from the text, try recipe = "thorough", which is slower to train and to serve.'


@dataclass(frozen=True)
class Rule:
    """`apply` takes an evaluation's summary, and gives None where the rule does not apply to it."""

    name: str
    description: str
    apply: Callable[[Mapping[str, Any], GateSettings], Outcome | None]


RULES = (
    Rule("test_queries", "There are enough test queries that copy no training query.", rules.enough_queries),
    Rule("baseline", "The baseline is better than a random order.", rules.believable_baseline),
    Rule("gain", "NDCG@10 beats the baseline by gate.min_gain.", rules.enough_gain),
    Rule("significance", "The gain is beyond chance.", rules.beyond_chance),
    Rule("judged_only", "Among judged documents the model is not clearly worse.", rules.judged_only),
    Rule("engine", "The model is no worse than your engine's order.", rules.engine_parity),
    Rule("past_clicks", "The model is no worse than sorting by past clicks.", rules.past_clicks_parity),
    Rule("titles", "Typing a document's title finds it, also with a word missing or mistyped.", rules.titles_found),
    Rule("recurring", "Training queries that are asked again do no worse than the baseline.", rules.recurring_queries),
    Rule("must_pass", "Each must-pass document ranks high enough.", rules.must_pass),
    Rule("live", "The model is no worse than the live one.", rules.against_live),
    Rule("best", "The model is no worse than the best earlier version.", rules.against_best),
)


@dataclass(frozen=True)
class Verdict:
    """`failures` maps each rule that was broken to what to tell the user; `message` is the whole account.

    `checks` has every rule that applied, with what was measured.
    """

    passed: bool
    failures: dict[str, str]
    message: str
    checks: list[dict[str, Any]]


def judge(summary: Mapping[str, Any], gate: GateSettings) -> Verdict:
    """Apply the gate to an evaluation's summary."""
    outcomes = [(rule, outcome) for rule in RULES if (outcome := rule.apply(summary, gate))]
    failures = {rule.name: outcome.failure for rule, outcome in outcomes if outcome.failure}
    checks = [
        {"name": rule.name, "rule": rule.description, "passed": not outcome.failure, "measured": outcome.measured}
        for rule, outcome in outcomes
    ]
    sentences = [*_reached(summary, gate), *failures.values()]
    if failures.keys() & {"test_queries", "baseline", "gain", "significance"}:
        sentences.append(_headroom(summary, gate, is_short="gain" in failures))
    if failures.keys() & {"gain", "significance"} and summary.get("thorough_may_help"):
        sentences.append(_THOROUGH_NOTE)
    if latency := summary.get("latency_ms"):
        sentences.append(f"Ranking a query took {latency:,.0f} ms on this machine.")
    if summary.get("synthetic"):
        sentences.append(SYNTHETIC_NOTE)
    return Verdict(not failures, failures, " ".join(sentences), checks)


def _reached(summary: Mapping[str, Any], gate: GateSettings) -> list[str]:
    result = summary["comparison"]
    reached = (
        f"NDCG@10 is {result['model']:.4f} against the baseline's {result['baseline']:.4f} "
        f"on {result['queries']:,} test queries"
    )
    if result["gain"] is not None:
        low, high = result["gain_interval"]
        reached += f": a gain of {result['gain']:+.1%} ({gate.confidence:.0%} interval {low:+.1%} to {high:+.1%})"
    if lookup := summary["ladder"].get("past_clicks"):
        reached += f". Sorting by past clicks reaches {lookup['model_against']['baseline']:.4f}"
    beside = {"Among judged documents": summary.get("judged_only"), "Weighted by frequency": summary.get("weighted")}
    return [
        f"{reached}.",
        *(f"{how} it is {one['gain']:+.1%}." for how, one in beside.items() if one and one["gain"] is not None),
    ]


def _headroom(summary: Mapping[str, Any], gate: GateSettings, *, is_short: bool) -> str:
    baseline, ceiling = summary["comparison"]["baseline"], summary["ceiling"]
    sentence = f"A perfect ranking of these candidates would reach {ceiling:.4f}"
    if not baseline:
        return f"{sentence}."
    most = ceiling / baseline - 1
    if most < gate.min_gain:
        return f"{sentence}, a gain of {most:+.1%} at most, so {gate.min_gain * 100:g}% is out of reach."
    if is_short and most < 1.5 * gate.min_gain:
        return f"{sentence}, a gain of {most:+.1%} at most: the baseline leaves little room for that much."
    return f"{sentence}, a gain of {most:+.1%} at most."
