"""The asset checks of each stage. Each finds a list of problems, and passes when it is empty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import dagster as dg

from ltr_assets.defs.metadata import as_metadata
from ltr_assets.errors import InputError
from ltr_assets.pipeline.data import raw_corpus
from ltr_assets.pipeline.drift import feature_drift, label_drift, row_count_drift
from ltr_assets.pipeline.features import feature_tables, group_arrays, group_problems
from ltr_assets.pipeline.stage import Build
from ltr_assets.schema import Finding
from ltr_assets.sources.checks import CHECKS


@dataclass(frozen=True)
class Check:
    """A blocking check fails the run; any other warns."""

    name: str
    description: str
    problems: Callable[[Build], list[str]]
    blocking: bool = False


def _findings(check: str, build: Build) -> list[str]:
    return [finding["message"] for finding in build.facts(raw_corpus)["_findings"] if finding["check"] == check]


STAGE_CHECKS: dict[str, list[Check]] = {
    raw_corpus.name: [
        *(Check(name, description, partial(_findings, name)) for name, description in CHECKS.items()),
        Check("row_counts_steady", "No table has grown or shrunk much since the live model.", row_count_drift),
    ],
    feature_tables.name: [
        Check(
            "no_suspicious_column",
            "No column of the user's predicts the label so well that it may be a leak.",
            lambda build: build.facts(feature_tables)["_warnings"],
        ),
        Check("features_steady", "Each feature is spread as in the live model's training data.", feature_drift),
        Check("labels_steady", "The training labels are spread as the live model's were.", label_drift),
    ],
    group_arrays.name: [
        Check(
            "groups_line_up", "Groups and rows line up, and no query is in two splits.", group_problems, blocking=True
        )
    ],
}


def check_result(name: str, problems: list[str], *, is_error: bool) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=name,
        passed=not problems,
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        metadata=as_metadata({"problems": [{"problem": problem} for problem in problems]}),
    )


def refusal_results(error: InputError) -> list[dg.AssetCheckResult]:
    """The checks that input which cannot be used has failed. Reading stopped there, so no other is said to pass."""
    findings = getattr(error, "findings", None) or [Finding("files_readable", "error", str(error))]
    return [
        check_result(name, [one.message for one in found], is_error=any(one.severity == "error" for one in found))
        for name in CHECKS
        if (found := [finding for finding in findings if finding.check == name])
    ]
