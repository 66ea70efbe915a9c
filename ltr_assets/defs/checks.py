"""The asset checks of each stage. Each finds a list of problems, and passes when it is empty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ltr_assets.pipeline.data import raw_corpus
from ltr_assets.pipeline.features import feature_tables, group_arrays, group_problems
from ltr_assets.pipeline.stage import Build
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
    raw_corpus.name: [Check(name, description, partial(_findings, name)) for name, description in CHECKS.items()],
    feature_tables.name: [
        Check(
            "no_suspicious_column",
            "No column of the user's predicts the label so well that it may be a leak.",
            lambda build: build.facts(feature_tables)["_warnings"],
        )
    ],
    group_arrays.name: [
        Check(
            "groups_line_up", "Groups and rows line up, and no query is in two splits.", group_problems, blocking=True
        )
    ],
}
