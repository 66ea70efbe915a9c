from dataclasses import asdict

import numpy as np
import pytest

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
        (verdict(0.5, 0.9, queries=4), ["test_queries"]),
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


def test_synthetic_data_is_named_beside_its_gain():
    assert "synthetic" in verdict(0.5, 0.9, synthetic=True).message
    assert "synthetic" not in verdict(0.5, 0.9).message
