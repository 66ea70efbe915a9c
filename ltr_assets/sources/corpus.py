"""From a data set's files to its validated tables."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.schema import PAIR, Corpus, query_identity
from ltr_assets.sources import feature_table, flat, tables
from ltr_assets.sources.clicks.labels import with_click_labels
from ltr_assets.sources.clicks.log import clean_impressions, from_events
from ltr_assets.sources.grade_column import refuse_doubtful_grade
from ltr_assets.sources.inputs import find_tables
from ltr_assets.sources.loading import load
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.references import reconcile
from ltr_assets.sources.synthetic import Scorer, generate
from ltr_assets.sources.values import as_text, is_filled
from ltr_assets.sources.vectors import own_vectors, refuse_unpaired, warn_if_unrelated

Frames = dict[str, pd.DataFrame]

# The tables with a row for each pair, in the order in which they are asked for what no other table gives.
_PAIRED = ("features", "judgments", "candidates", "clicks", "reviews")
_CLEANERS = {"documents": tables.clean_documents, "queries": tables.clean_queries}


def read_corpus(folder: Path, settings: Settings, *, scorer: Scorer | None = None) -> Corpus:
    """The data set in `folder`, or in one file. One InputError lists every error; warnings are in `findings`."""
    if settings.synthetic.enabled:
        return generate(settings.synthetic, scorer)
    return read_files(folder, Reading(settings))


def read_files(folder: Path, reading: Reading) -> Corpus:
    """As `read_corpus`, for a caller that wants to see what the `reading` understood."""
    files, frames = find_tables(folder, reading.settings), {}
    if "clicks" in files and "judgments" in files:
        unused = files.pop("judgments" if reading.settings.data.clicks else "clicks")
        reading.note("files_readable", f"{unused[0]} is not used: grades come from clicks only if data.clicks is set.")
    for role in (*_CLEANERS, *_PAIRED):
        if role in files:
            with reading.collecting():
                frames[role] = load(files[role], role, reading)
    if reading.failed:
        _check_alone(frames, reading)
    else:
        with reading.collecting():
            corpus = _assembled(folder, files, frames, reading)
    reading.raise_errors()
    return replace(corpus, findings=reading.findings, notes=reading.notes)


def _check_alone(frames: Frames, reading: Reading) -> None:
    """Where one file cannot be read, the others still get their problems listed."""
    for role, clean in (_CLEANERS | {"judgments": tables.clean_judgments}).items():
        needed = {"documents": ["doc_id"], "queries": ["query_id"]}.get(role, PAIR)
        if role in frames and all(name in frames[role] for name in needed):
            clean(frames[role], reading)


def _assembled(folder: Path, files: dict[str, list[Path]], frames: Frames, reading: Reading) -> Corpus:
    if "judgments" not in frames and "clicks" not in frames and "relevance" not in frames.get("features", ()):
        raise InputError(
            f"{folder} has no judgments. Add judgments.csv with query_id, doc_id and relevance, "
            "or name your file in ltr.toml: data.judgments, data.features or data.clicks. "
            'If a feature table holds the grades, write relevance = "your column" under [data.columns].'
        )
    if "ubi_action" in frames.get("clicks", ()):
        frames["clicks"] = from_events(frames["clicks"], reading)
    _give_query_ids(frames)
    is_table = "features" not in frames and "documents" not in frames and _holds_features(frames)
    if "judgments" in frames:
        refuse_doubtful_grade(frames["judgments"], reading, among_features=is_table)
    if is_table:
        frames["features"] = frames.pop("judgments")
    corpus = _from_features(frames, reading) if "features" in frames else _from_text(folder, files, frames, reading)
    _note_unused(files, frames, reading)
    if "clicks" in frames:
        corpus = with_click_labels(corpus, clean_impressions(frames["clicks"], reading), reading)
    judgments = corpus.judgments if "clicks" in frames else tables.clean_judgments(frames["judgments"], reading)
    if "reviews" in frames and len(reviewed := frames["reviews"][is_filled(frames["reviews"]["relevance"])]):
        judgments = pd.concat([judgments, tables.clean_judgments(reviewed, reading)])
    corpus = reconcile(replace(corpus, judgments=tables.one_grade_a_pair(judgments, reading)), reading)
    if not reading.failed:
        warn_if_unrelated(corpus, folder, reading)
    return corpus


def _note_unused(files: dict[str, list[Path]], frames: Frames, reading: Reading) -> None:
    replaced = {"features": ("documents", "candidates", "document_vectors", "query_vectors"), "clicks": ("candidates",)}
    for role, others in replaced.items():
        for other in others:
            if role in frames and other in files:
                reading.note("files_readable", f"{files[other][0]} is not used: the {role} take its place.")


def _give_query_ids(frames: Frames) -> None:
    if "queries" in frames:
        frames["queries"] = flat.with_query_ids(frames["queries"], None)
    if "query" in frames.get("clicks", ()) and not {"queries", "features"} & set(frames):
        # With nothing to join to, a log's query id may well name one search; its text is what repeats.
        texts = frames["clicks"]["query"]
        forms = {text: query_identity(text) for text in texts.dropna().unique()}
        ids = texts.map(forms).astype("str")
        frames["clicks"] = frames["clicks"].assign(query_id=ids, query=texts.groupby(ids).transform("first"))
    for role in _PAIRED:
        if role in frames:
            tables_with_both = (frames.get(name, pd.DataFrame()) for name in ("queries", *_PAIRED[:-1]))
            known = next((table for table in tables_with_both if "query" in table and "query_id" in table), None)
            frames[role] = flat.with_query_ids(frames[role], known)


def _holds_features(frames: Frames) -> bool:
    if "judgments" not in frames or any(flat.text_columns(frames[role]) for role in _PAIRED[:-1] if role in frames):
        return False
    return feature_table.has_features(frames["judgments"])


def _from_features(frames: Frames, reading: Reading) -> Corpus:
    rows = frames["features"]
    if "judgments" in frames or "clicks" in frames:
        tables.require_doc_ids(rows, reading)
    values = feature_table.feature_columns(rows, reading)
    rows = feature_table.with_doc_ids(rows, values)
    if "clicks" not in frames:
        tables.require_doc_ids(frames.setdefault("judgments", rows), reading)
    features = feature_table.clean_features(rows, values, reading)
    queries = frames.get("queries")
    if queries is None:
        queries = flat.queries_of(rows, feature_table.query_columns(rows), reading)
    queries = flat.with_splits(tables.clean_queries(queries, reading), rows, reading)
    queries = flat.with_splits(queries, frames.get("judgments", rows), reading)
    return Corpus(features[["doc_id"]].drop_duplicates(), queries, pd.DataFrame(), features=features)


def _from_text(folder: Path, files: dict[str, list[Path]], frames: Frames, reading: Reading) -> Corpus:
    graded_role = "judgments" if "judgments" in frames else "clicks"
    graded = frames[graded_role]
    if "doc_id" not in graded and "documents" not in frames and (texts := flat.text_columns(graded)):
        graded = frames[graded_role] = graded.assign(doc_id=flat.ids_from_content(graded[texts].apply(as_text)))
    tables.require_doc_ids(graded, reading)
    path, paired = reading.file(graded.index[0]), [frames[role] for role in _PAIRED[:-1] if role in frames]
    further = flat.further_columns(graded) if graded_role == "judgments" else []
    if "documents" in frames and "queries" in frames:
        further = []
    varied = not graded["query_id"].is_unique
    of_query = [name for name in further if varied and flat.same_within(graded, "query_id", name)]

    if (documents := frames.get("documents")) is None:
        if not (with_text := [rows for rows in paired if flat.text_columns(rows)]):
            raise InputError(
                f"{path} has {len(graded):,} rows for {graded['query_id'].nunique():,} queries, but no text of the "
                "documents. Put it in a folder with documents.csv (doc_id, and title or text), and give that folder."
            )
        own = [name for name in further if name not in of_query] if with_text[0] is graded else []
        documents = flat.documents_of(with_text[0], own, reading)
    if (queries := frames.get("queries")) is None:
        if not (with_text := [rows for rows in paired if "query" in rows]):
            raise InputError(f"{path} has no text of the queries. Add queries.csv with query_id and query beside it.")
        queries = flat.queries_of(with_text[0], of_query if with_text[0] is graded else [], reading)

    corpus = Corpus(
        tables.clean_documents(documents, reading),
        flat.with_splits(tables.clean_queries(queries, reading), graded, reading),
        pd.DataFrame(),
        _candidates(frames, reading),
    )
    document_vectors = own_vectors(corpus.documents, documents, files, "document_vectors", reading)
    query_vectors = own_vectors(corpus.queries, queries, files, "query_vectors", reading)
    refuse_unpaired(document_vectors, query_vectors, folder)
    return replace(corpus, document_vectors=document_vectors, query_vectors=query_vectors)


def _candidates(frames: Frames, reading: Reading) -> pd.DataFrame | None:
    """The user's; or the judged rows, where they are lists of results and not just the right answers."""
    if "candidates" in frames:
        return tables.clean_candidates(frames["candidates"], reading)
    if (rows := frames.get("judgments")) is None:
        return None
    ordered = tables.engine_order(rows, reading)
    if "documents" in frames and not (ordered and all(order.notna().all() for order in ordered.values())):
        return None
    if not ordered and flat.same_within(rows, "query_id", "relevance"):
        return None
    return rows[PAIR].assign(**ordered).dropna(subset=PAIR).drop_duplicates(PAIR)
