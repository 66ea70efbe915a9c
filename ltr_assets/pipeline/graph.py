"""The graph of stages, found by following each stage's `needs`. Every stage in it is an asset."""

from ltr_assets.pipeline.evaluation import evaluation_report

STAGES = (*evaluation_report.upstream, evaluation_report)
"""In the order in which they run."""
