"""Where training gets its candidates. Text and feature-table data sets differ here, and in no later stage."""

from ltr_assets.pipeline.candidate_sources.interface import CandidateSource
from ltr_assets.pipeline.candidate_sources.logged_table import LoggedTableCandidates
from ltr_assets.pipeline.candidate_sources.table import TableCandidates
from ltr_assets.pipeline.candidate_sources.text import TextCandidates
from ltr_assets.pipeline.data import corpus_of, without_text
from ltr_assets.pipeline.stage import Build


def source_of(build: Build) -> CandidateSource:
    if not without_text(build):
        return TextCandidates(build)
    corpus = corpus_of(build)
    has_more_than_rows = corpus.clicks is not None or corpus.notes.get("context")
    return LoggedTableCandidates(build) if has_more_than_rows else TableCandidates(build)
