"""A data set's documents without its queries and labels, for `baseline_only`."""

from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.schema import Corpus
from ltr_assets.sources import tables
from ltr_assets.sources.inputs import find_tables
from ltr_assets.sources.loading import load
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.vectors import own_vectors


def documents_files(folder: Path, settings: Settings) -> list[Path]:
    """The files of the documents' table. There are none if the documents lie within another table, or are generated."""
    files = {} if settings.synthetic.enabled else find_tables(folder, settings)
    # A file on its own is listed as a flat table of judgments, whatever its name.
    return files.get("documents") or (files["judgments"] if set(files) == {"judgments"} else [])


def read_documents(folder: Path, reading: Reading) -> Corpus:
    """A corpus with no query and no judgment, from a data set that has `documents_files`."""
    as_read = load(documents_files(folder, reading.settings), "documents", reading)
    documents = tables.clean_documents(as_read, reading)
    vectors = own_vectors(documents, as_read, find_tables(folder, reading.settings), "document_vectors", reading)
    reading.raise_errors()
    return Corpus(
        documents,
        pd.DataFrame(columns=["query_id", "query"], dtype="str"),
        pd.DataFrame(columns=["query_id", "doc_id"], dtype="str").assign(relevance=np.empty(0)),
        document_vectors=vectors,
        query_vectors=None if vectors is None else vectors[:0],
        findings=reading.findings,
        notes=reading.notes | {"files": reading.listing.entries(folder)},
    )
