"""From a data set's files to its validated tables."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.schema import PAIR, Corpus, query_identity
from ltr_assets.sources import feature_table, flat, tables
from ltr_assets.sources.clicks.labels import with_click_labels
from ltr_assets.sources.clicks.log import read_log
from ltr_assets.sources.clicks.roles import context_of_queries, refuse_unknown_roles
from ltr_assets.sources.clicks.ubi_events import from_events
from ltr_assets.sources.grade_column import refuse_doubtful_grade
from ltr_assets.sources.grades import warn_of_scale
from ltr_assets.sources.inputs import find_tables, unread_files
from ltr_assets.sources.loading import WITHOUT_LABELS, load
from ltr_assets.sources.must_pass import must_pass_rows
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.references import reconcile, respelled
from ltr_assets.sources.server_logs import QUERY_VECTOR, is_search_log
from ltr_assets.sources.synthetic import Scorer, generate
from ltr_assets.sources.values import as_text, filled
from ltr_assets.sources.vector_check import refuse_unrelated
from ltr_assets.sources.vectors import own_vectors, refuse_unpaired

Frames = dict[str, pd.DataFrame]

# The tables with a row for each query and document. Without a queries or documents file, the first that has
# the texts supplies them.
_PAIRED = ("features", "judgments", "candidates", "clicks", "reviews")
_CLEANERS = {"documents": tables.clean_documents, "queries": tables.clean_queries}


def read_corpus(folder: Path, settings: Settings, *, scorer: Scorer | None = None) -> Corpus:
    """The data set in `folder`, or in one file. One InputError lists every error; warnings are in `findings`."""
    if settings.synthetic.enabled:
        return generate(settings.synthetic, scorer)
    return read_files(folder, Reading(settings))


def read_files(folder: Path, reading: Reading) -> Corpus:
    """As `read_corpus`, but the caller keeps the `reading`, which knows how the columns were renamed."""
    files, frames = find_tables(folder, reading.settings), {}
    if "clicks" in files and "judgments" in files:
        _choose_labels(files, reading)
    if "clicks" in files and "features" not in files and all(map(is_search_log, files["clicks"])):
        # A search that is not among the judged queries would be left out.
        unneeded = [*files.pop("queries", ()), *files.pop("query_vectors", ())]
        _skip(unneeded, "the log of `ltr serve` has its own queries", reading, warn=False)
    for role in (*_CLEANERS, *_PAIRED, "must_pass"):
        if role in files:
            with reading.collecting():
                frames[role] = load(files[role], role, reading)
    for path, remedy in unread_files(folder, reading.settings).items():
        _skip([path], remedy or "its name is that of no table", reading, warn=bool(remedy))
    for path in (path for path in files.get("reviews", ()) if "review" not in path.name.lower()):
        remedy = "Put `review` in its name if that is meant, or `old` if not."
        reading.note("files_readable", f"{path} adds its rows to the judgments. {remedy}")
    if reading.failed:
        _check_alone(frames, reading)
    else:
        with reading.collecting():
            corpus = _assembled(folder, files, frames, reading)
    reading.raise_errors()
    return replace(corpus, findings=reading.findings, notes=reading.notes | {"files": reading.listing.entries(folder)})


def _skip(paths: list[Path], why: str, reading: Reading, *, warn: bool = True) -> None:
    for path in paths:
        reading.listing.skip_file(path, why)
        if warn:
            reading.note("files_readable", f"{path} is not used: {why}.")


def _choose_labels(files: dict[str, list[Path]], reading: Reading) -> None:
    """Drop the judgments or the log. A server writes its log into the folder only when told to, so that one is used."""
    data = reading.settings.data
    if data.clicks:
        _skip(files.pop("judgments"), "data.clicks names a log, which takes its place", reading)
    elif not data.judgments and any(map(is_search_log, files["clicks"])):
        _skip(files.pop("judgments"), "the log of `ltr serve` takes its place, unless data.judgments names it", reading)
    else:
        _skip(files.pop("clicks"), "grades come from clicks only if data.clicks is set", reading)


def _check_alone(frames: Frames, reading: Reading) -> None:
    """When one file cannot be read, check each of the others alone, so that their problems are listed too."""
    for role, clean in (_CLEANERS | {"judgments": tables.clean_judgments}).items():
        needed = {"documents": ["doc_id"], "queries": ["query_id"]}.get(role, PAIR)
        if role in frames and all(name in frames[role] for name in needed):
            clean(frames[role], reading)


def _assembled(folder: Path, files: dict[str, list[Path]], frames: Frames, reading: Reading) -> Corpus:
    if "judgments" not in frames and "clicks" not in frames and "relevance" not in frames.get("features", ()):
        raise InputError(
            f"{folder} has no judgments. Add judgments.csv with query_id, doc_id and relevance, "
            "or name your file in ltr.toml: data.judgments, data.features or data.clicks. "
            'If a feature table holds the grades, write relevance = "your column" under [data.columns]. '
            + WITHOUT_LABELS
        )
    if "ubi_action" in frames.get("clicks", ()):
        frames["clicks"] = from_events(frames["clicks"], reading)
    refuse_unknown_roles(
        [name for role in ("clicks", "queries", "judgments") for name in frames.get(role, ())], reading
    )
    log = (
        read_log(frames["clicks"], reading, by_id=bool({"queries", "features"} & set(frames)))
        if "clicks" in frames
        else None
    )
    if log:
        frames["clicks"] = log.names  # the other tables need no more of it
    has_query_text = any("query" in table for table in frames.values())
    is_table = "features" not in frames and "documents" not in frames and _holds_features(frames)
    _match_spellings(frames, reading)
    _give_query_ids(frames, reading, is_table=is_table)
    if "judgments" in frames:
        refuse_doubtful_grade(frames["judgments"], reading, among_features=is_table)
    if is_table:
        frames["features"] = frames.pop("judgments")
    corpus = _from_features(frames, reading) if "features" in frames else _from_text(folder, files, frames, reading)
    _note_unused(files, frames, reading)
    if log:
        corpus = with_click_labels(corpus, replace(log, names=frames["clicks"]), reading, has_query_text=has_query_text)
    elif context := context_of_queries(corpus.queries, reading, of_log=False):
        reading.notes["context"] = context
    judgments = corpus.judgments if "clicks" in frames else tables.clean_judgments(frames["judgments"], reading)
    if "reviews" in frames and len(reviewed := frames["reviews"][filled(frames["reviews"]["relevance"]).notna()]):
        judgments = pd.concat([judgments, tables.clean_judgments(reviewed, reading)])
    if "clicks" not in frames:
        warn_of_scale(judgments, reading)
    corpus = reconcile(replace(corpus, judgments=tables.one_grade_a_pair(judgments, reading)), reading)
    if not reading.failed:
        refuse_unrelated(corpus, folder, reading)
        if "must_pass" in frames:
            reading.notes["must_pass"] = must_pass_rows(frames["must_pass"], corpus, reading)
    return corpus


def _note_unused(files: dict[str, list[Path]], frames: Frames, reading: Reading) -> None:
    replaced = {"features": ("documents", "candidates", "document_vectors", "query_vectors"), "clicks": ("candidates",)}
    for role, others in replaced.items():
        for other in others:
            if role in frames and other in files:
                _skip(files[other], f"the {role} take its place", reading)


def _match_spellings(frames: Frames, reading: Reading) -> None:
    for key, own in (("doc_id", "documents"), ("query_id", "queries")):
        tables_with_ids = [role for role in (own, *_PAIRED) if key in frames.get(role, ())]
        for role in tables_with_ids[1:]:
            frames[role] = respelled(frames[role], frames[tables_with_ids[0]], key, reading, zeros=role == "reviews")


def _give_query_ids(frames: Frames, reading: Reading, *, is_table: bool) -> None:
    if "queries" in frames:
        frames["queries"] = flat.with_query_ids(frames["queries"], None)
    if "query" in frames.get("clicks", ()) and not {"queries", "features"} & set(frames):
        # A log's own query id often names a single search, so group by the text unless another table uses the ids.
        texts = frames["clicks"]["query"]
        forms = {text: query_identity(text) for text in texts.dropna().unique()}
        ids = texts.map(forms).astype("str")
        frames["clicks"] = frames["clicks"].assign(query_id=ids, query=texts.groupby(ids).transform("first"))
    for role in _PAIRED:
        if role in frames:
            tables_with_both = (frames.get(name, pd.DataFrame()) for name in ("queries", *_PAIRED[:-1]))
            known = next((table for table in tables_with_both if "query" in table and "query_id" in table), None)
            if known is None and "query_id" not in frames[role]:
                may_repeat = role == "judgments" and not is_table
                frames[role] = flat.with_one_id_a_spelling(frames[role], reading, may_repeat=may_repeat)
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
    if graded_role == "judgments":
        reading.leave_out(graded, flat.about_judging(graded), "about the judging")
    varied = not graded["query_id"].is_unique
    of_query = [name for name in further if varied and flat.same_within(graded, "query_id", name)]

    if graded_role == "clicks" and not any("query" in rows for rows in frames.values()):
        paired = [graded.assign(query=graded["query_id"])]
    if graded_role == "clicks" and "documents" not in frames and not flat.text_columns(graded):
        queries = frames["queries"] if "queries" in frames else flat.queries_of(graded, [], reading)
        return Corpus(graded[["doc_id"]].drop_duplicates(), tables.clean_queries(queries, reading), pd.DataFrame())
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
    if document_vectors is not None and QUERY_VECTOR in graded and "queries" not in frames:
        queries = graded.dropna(subset=QUERY_VECTOR).rename(columns={QUERY_VECTOR: "vector"})
    query_vectors = own_vectors(corpus.queries, queries, files, "query_vectors", reading)
    refuse_unpaired(document_vectors, query_vectors, folder)
    return replace(corpus, document_vectors=document_vectors, query_vectors=query_vectors)


def _candidates(frames: Frames, reading: Reading) -> pd.DataFrame | None:
    """The candidates table; else the judged rows, if they are result lists and not only the relevant documents."""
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
