from dataclasses import asdict

import numpy as np
import pytest

from benchmarks.gate import useless_models_passing
from ltr_assets.config.ranking import GateSettings
from ltr_assets.evaluation.gate import judge
from ltr_assets.metrics import compare


def verdict(baseline, model, *, queries=20, engine=None, synthetic=False, **gate):
    model = np.resize(model, queries)
    ladder = {"engine": {"model_against": asdict(compare([engine] * queries, model))}} if engine else {}
    comparison = asdict(compare([baseline] * queries, model))
    summary = {"comparison": comparison, "ceiling": 1.0, "ladder": ladder, "synthetic": synthetic}
    return judge(summary, GateSettings(**gate))


@pytest.mark.parametrize(
    ("result", "broken"),
    [
        (verdict(0.5, 0.6), []),
        (verdict(0.5, 0.5 * 1.195), ["gain"]),
        (verdict(0.5, 0.5 * 1.195, min_gain=0.19), []),
        (verdict(0.4, [0, 1]), ["significance"]),
        (verdict(0.4, [0, 1], require_significance=False), []),
        (verdict(0.5, 0.9, queries=4), ["test_queries", "significance"]),
        (verdict(0.5, 0.9, queries=0), ["test_queries"]),
        (verdict(0.5, 0.7, engine=0.75), ["engine"]),
        (verdict(0.5, 0.7, engine=0.7), []),
        (verdict(0.5, 0.7, engine=0.75, require_engine_parity=False), []),
        (verdict(0.0, 0.5), ["baseline"]),
    ],
)
def test_each_rule(result, broken):
    assert list(result.failures) == broken
    assert result.passed == (not broken)


def test_a_strong_baseline_puts_the_gain_out_of_reach():
    message = verdict(0.85, 0.9).message
    assert "a gain of +5.9%" in message
    assert "1.0000, a gain of +17.6% at most, so 20% is out of reach" in message


@pytest.mark.parametrize(("model", "may_help", "named"), [(0.55, True, True), (0.55, False, False), (0.9, True, False)])
def test_a_run_that_is_short_of_signal_names_the_thorough_recipe(model, may_help, named):
    summary = {"comparison": asdict(compare([0.5] * 20, [model] * 20)), "ceiling": 1.0, "ladder": {}}
    message = judge(summary | {"thorough_may_help": may_help}, GateSettings()).message
    assert ('recipe = "thorough"' in message) == named


def test_synthetic_data_is_named_beside_its_gain():
    assert "synthetic" in verdict(0.5, 0.9, synthetic=True).message
    assert "synthetic" not in verdict(0.5, 0.9).message


def test_five_wins_out_of_five_may_be_chance():
    assert "Fewer than 6 test queries can never pass" in verdict(0.3, 0.9, queries=5).failures["significance"]
    assert verdict(0.3, 0.9, queries=6).passed


@pytest.mark.parametrize(("queries", "models"), [(5, 200), (10, 400), (30, 200), (300, 20)])
def test_useless_models_rarely_pass(queries, models):
    assert useless_models_passing(queries, models) <= 0.025


def test_a_model_that_is_clearly_worse_among_judged_documents_is_rejected():
    def failures(judged):
        summary = {"comparison": asdict(compare([0.5] * 20, [0.7] * 20)), "ceiling": 1.0, "ladder": {}}
        return list(judge(summary | {"judged_only": asdict(compare([0.9] * 20, judged))}, GateSettings()).failures)

    assert failures([0.85] * 20) == ["judged_only"]
    assert failures([0.8, 0.99] * 10) == []
