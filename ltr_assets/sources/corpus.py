"""From a data set's files to its validated tables."""

from dataclasses import replace
from pathlib import Path

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.schema import Corpus
from ltr_assets.sources.formats import read_table
from ltr_assets.sources.inputs import find_tables
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.references import reconcile
from ltr_assets.sources.synthetic import Scorer, generate
from ltr_assets.sources.tables import clean_candidates, clean_documents, clean_judgments, clean_queries


def read_corpus(folder: Path, settings: Settings, *, scorer: Scorer | None = None) -> Corpus:
    """The data set in `folder`. One InputError lists every error; warnings are in `Corpus.findings`."""
    if settings.synthetic.enabled:
        return generate(settings.synthetic, scorer)
    reading, files = Reading(settings), find_tables(folder, settings)
    if lacking := {"documents", "queries", "judgments"} - set(files):
        raise InputError(f"{folder} has no {' or '.join(sorted(lacking))} table. Add it as a CSV file.")
    cleaners = {
        "documents": clean_documents,
        "queries": clean_queries,
        "judgments": clean_judgments,
        "candidates": clean_candidates,
    }
    tables = {
        role: clean(read_table(files[role][0], role, reading), reading)
        for role, clean in cleaners.items()
        if role in files
    }
    corpus = reconcile(Corpus(**tables), reading)
    reading.raise_errors()
    return replace(corpus, findings=reading.findings, notes=reading.notes)
