"""The asset checks of each stage. Each finds a list of problems, and passes when it is empty."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import dagster as dg

from ltr_assets.defs.metadata import as_metadata
from ltr_assets.errors import InputError
from ltr_assets.evaluation.gate import RULES
from ltr_assets.pipeline.data import raw_corpus
from ltr_assets.pipeline.drift import feature_drift, label_drift, row_count_drift
from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary
from ltr_assets.pipeline.features import feature_tables, group_arrays, group_problems
from ltr_assets.pipeline.stage import Build, Stage
from ltr_assets.schema import Finding
from ltr_assets.sources.checks import CHECKS

GATE_CHECK = "ndcg_gain"


@dataclass(frozen=True)
class Check:
    """A blocking check fails the run; any other warns."""

    name: str
    description: str
    problems: Callable[[Build], list[str]]
    blocking: bool = False


def _findings(check: str, build: Build) -> list[str]:
    return [finding.message for finding in build.result(raw_corpus).findings if finding.check == check]


def _broken(rule: str, build: Build) -> list[str]:
    failures = evaluation_summary(build)["verdict"]["failures"]
    return [failures[rule]] if rule in failures else []


STAGE_CHECKS: dict[str, list[Check]] = {
    raw_corpus.name: [
        *(Check(name, description, partial(_findings, name)) for name, description in CHECKS.items()),
        Check("row_counts_steady", "No table has grown or shrunk much since the live model.", row_count_drift),
    ],
    feature_tables.name: [
        Check(
            "no_suspicious_column",
            "No column of the user's had to be left out for predicting the label too well.",
            lambda build: build.result(feature_tables).leak_warnings,
        ),
        Check("features_steady", "Each feature is spread as in the live model's training data.", feature_drift),
        Check("labels_steady", "The training labels are spread as the live model's were.", label_drift),
    ],
    group_arrays.name: [
        Check(
            "groups_line_up", "Groups and rows line up, and no query is in two splits.", group_problems, blocking=True
        )
    ],
    # These do not block: promoted_model has to run, to record the rejection and to fail the run.
    evaluation_report.name: [
        Check(f"gate_{r.name}", f"{r.description} It passes where it does not apply.", partial(_broken, r.name))
        for r in RULES
    ],
}


def check_result(name: str, problems: list[str], *, is_error: bool, note: str | None = None) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=name,
        passed=not problems,
        description=None if problems else note,  # it is Markdown, so no text of the user's goes there
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        metadata=as_metadata({"problems": [{"problem": problem} for problem in problems]}),
    )


def gate_result(figures: Mapping[str, Any], passed: bool, message: str, metadata: Any) -> dg.AssetCheckResult:
    """A live ranker that has learned nothing has not passed the gate, but that stops no run."""
    if unlearned := figures.get("unlearned"):
        passed, message = False, unlearned
    severity = dg.AssetCheckSeverity.WARN if unlearned else dg.AssetCheckSeverity.ERROR
    return dg.AssetCheckResult(
        check_name=GATE_CHECK, passed=passed, severity=severity, description=message, metadata=metadata
    )


def as_evaluation(key: dg.AssetKey, one: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
    """A result in the form in which it can be reported from outside its asset's own step."""
    return dg.AssetCheckEvaluation(
        key, str(one.check_name), one.passed, one.metadata, severity=one.severity, description=one.description
    )


def refusal_results(stage: Stage, error: InputError) -> list[dg.AssetCheckResult]:
    """The results of `raw_corpus` for input that cannot be used. Dagster shows a check with no result as failed."""
    if stage is not raw_corpus:
        return []
    findings = getattr(error, "findings", None) or [Finding("files_readable", "error", str(error))]
    results, note = [], "Nothing was found before reading stopped at another check's error."
    for check in STAGE_CHECKS[raw_corpus.name]:
        found = [finding for finding in findings if finding.check == check.name]
        is_error = any(finding.severity == "error" for finding in found)
        results.append(check_result(check.name, [one.message for one in found], is_error=is_error, note=note))
    return results
