"""Finds which file of a data set holds which table. It goes by names, and at most a first line, so it is quick."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.sources.aliases import ALIASES, plain
from ltr_assets.sources.server_logs import is_search_log

# A file holds the first table that has a word of its name: `ubi_queries_events` is a click log.
_WORDS = {
    "must_pass": ["must_pass", "mustpass"],
    "document_vectors": ["document_vectors", "doc_vectors", "document_embeddings", "doc_embeddings"],
    "query_vectors": ["query_vectors", "query_embeddings"],
    "clicks": ["clicks", "impressions", "ubi", "events", "clicklog"],
    "features": ["features"],
    "judgments": ["judgments", "judgements", "qrels", "qrel", "labels", "label", "ratings", "rated"],
    "candidates": ["candidates", "run", "results", "top1000", "top100"],
    "queries": ["queries", "topics", "query"],
    "documents": ["documents", "docs", "corpus", "collection", "passages", "products", "product"],
}
ROLES = tuple(_WORDS)
SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("validation", "valid", "vali", "val", "dev"), "validation"
)
_DATA_SUFFIXES = {
    *("", ".csv", ".tsv", ".txt", ".dat", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".npy", ".xml"),
    *(".qrels", ".run", ".trec", ".topics", ".letor", ".svm", ".svmlight", ".libsvm"),
    *(f".{name}" for name in SPLIT_NAMES),
}
_NOT_DATA = {"readme", "license", "licence", "notice", "makefile", "requirements", "constraints", "source"}
_OTHER_TABLE_SUFFIXES = {".xls", ".xlsm", ".ods", ".numbers", ".feather", ".arrow", ".zip", ".bz2", ".xz", ".zst"}
_OUTDATED = {"old", "backup", "bak", "copy", "orig", "previous", "prev", "archive", "archived", "obsolete", "tmp"}
# MS MARCO has `doctrain`, and TREC `test2019`.
_SPLIT_WORD = re.compile(rf"(?:doc|passage)?({'|'.join(SPLIT_NAMES)})(?:set|\d*)")


def input_files(folder: Path, settings: Settings) -> list[Path]:
    """Every file that reading depends on. `folder` may be a single file."""
    if settings.synthetic.enabled:
        return []
    files = {part for paths in find_tables(folder, settings).values() for path in paths for part in parts_of(path)}
    return sorted(files | {sizes for path in files if (sizes := group_file(path))})


def find_tables(folder: Path, settings: Settings) -> dict[str, list[Path]]:
    """The files of each table that the data set has."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give a data set's folder, or one file with grades.")
    root = folder if folder.is_dir() else folder.parent
    found = {role: _named(root, role, pattern) for role in ROLES if (pattern := getattr(settings.data, role))}
    taken = {path for paths in found.values() for path in paths}
    if folder.is_file():
        role = "clicks" if _role(folder) == "clicks" else "judgments"
        return found if folder in taken else found | {role: [folder]}

    files = [path for path in _data_files(root) if path not in taken]
    logs = list(filter(is_search_log, files))
    files = [path for path in files if path not in logs]
    if not found and not logs and len(files) == 1 and _role(files[0]) in ("candidates", "queries", "documents"):
        # Alone, a file such as `results.csv` can only be one flat table.
        return {"judgments": files}
    roles = _roles(files, named=set(found))
    for role in ROLES:
        if role not in found and (paths := _main([path for path in files if roles[path] == role], role)):
            found[role] = paths
    if logs and not settings.data.clicks:
        found["clicks"] = [*found.get("clicks", ()), *logs]
    if "judgments" not in found and "clicks" not in found:
        others = _current([path for path in files if roles[path] is None])
        graded = _data_files(root / "qrels") or [path for path in others if split_of(path, settings)]
        if graded or (len(others) == 1 and "features" not in found):
            found["judgments"] = graded or others
    if "judgments" in found or "features" in found or "clicks" in found:
        reviews = [path for path in files if is_review(path) and path not in found.get("judgments", [])]
        reviews = [path for path in reviews if not _is_outdated(path)]
        found |= {"reviews": reviews} if reviews else {}
    return found


def unread_files(folder: Path, settings: Settings) -> dict[Path, str | None]:
    """The files that look like tables and are not read. One that is named like a table of ours has a remedy."""
    read = {path for paths in find_tables(folder, settings).values() for path in paths}
    if not folder.is_dir():
        reviews = (path for path in _data_files(folder.parent) if is_review(path) and path not in read)
        return dict.fromkeys(reviews, "to add its grades, give the whole folder")
    unread: dict[Path, str | None] = {}
    for path in _data_files(folder, _OTHER_TABLE_SUFFIXES) + _data_files(folder / "qrels"):
        if path not in read:
            role, is_foreign = _role(path), suffix_of(path) in _OTHER_TABLE_SUFFIXES
            remedy = "save it as CSV, xlsx or Parquet" if is_foreign else f"name it in data.{role}"
            unread[path] = role and f"to read it as {role}, {remedy}"
    return unread


def parts_of(path: Path) -> list[Path]:
    """The file itself; or of a folder such as `documents.parquet/`, the parts that Spark or pyarrow wrote there."""
    if not path.is_dir():
        return [path]
    files = filter(Path.is_file, path.rglob("*"))
    return sorted(file for file in files if not any(name[0] in "._" for name in file.relative_to(path).parts))


def _is_table(path: Path) -> bool:
    return path.is_file() or (path.suffix.lower() == ".parquet" and path.is_dir())


def is_review(path: Path) -> bool:
    """Further judgments, such as `judgments_to_review.csv`, in which a blank grade means not judged yet."""
    if _role(path) == "judgments" and re.search(r"judg.*review|review.*judg|to_review", "_".join(_words(path))):
        return True
    return bool(re.fullmatch(r"judge?ments.+", _stem(path))) and not _named_split(path)


def split_of(path: Path, settings: Settings) -> str | None:
    """The split that a file's name stands for."""
    if part := re.fullmatch(r"s([1-5])", _stem(path)):
        return ("train", "train", "train", "validation", "test")[(int(part[1]) - settings.data.fold) % 5]
    return _named_split(path)


def _named_split(path: Path) -> str | None:
    return next((SPLIT_NAMES[word[1]] for word in map(_SPLIT_WORD.fullmatch, _words(path)) if word), None)


def group_file(path: Path) -> Path | None:
    """LightGBM's list of group sizes beside a feature file."""
    names = (path.name.removesuffix(".gz") + ending for ending in (".query", ".group", ".query.gz"))
    return next((sizes for name in names if (sizes := path.with_name(name)).is_file()), None)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem


def _words(path: Path) -> list[str]:
    return re.findall(r"[^\W_]+", path.name.lower())


def _role(path: Path) -> str | None:
    name = re.sub(r"_\d+", "_", f"_{'_'.join(_words(path))}_")  # TREC has `2019qrels`
    return next((role for role, words in _WORDS.items() if any(f"_{word}_" in name for word in words)), None)


def _roles(files: list[Path], named: set[str]) -> dict[Path, str | None]:
    """Each file's table by its name. Quepid names an export after its case, so a header with grades overrules that."""
    roles = {path: _role(path) for path in files}
    if {"judgments", "features"} & {*named, *roles.values()}:
        return roles
    graded = [path for path, role in roles.items() if _stem(path) not in _WORDS.get(role or "", ())]
    graded = _current([path for path in graded if _has_grades(path)])
    has_log = "clicks" in named or any(role == "clicks" and path not in graded for path, role in roles.items())
    return roles | {graded[0]: "judgments"} if len(graded) == 1 and not has_log else roles


def _has_grades(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv") or not os.access(path, os.R_OK):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = set(map(plain, re.split(r"[,;\t|]", file.readline(4096))))
    names = ALIASES["judgments"]
    wanted = (names["query"] + names["query_id"], [name for name in names["relevance"] if name != "score"])
    return all(header & set(map(plain, aliases)) for aliases in wanted) and not any("click" in name for name in header)


def _is_outdated(path: Path) -> bool:
    return bool(_OUTDATED.intersection(_words(path)))


def _current(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not _is_outdated(path)] or paths


def _data_files(folder: Path, further_suffixes: Iterable[str] = ()) -> list[Path]:
    suffixes = _DATA_SUFFIXES.union(further_suffixes)
    return sorted(
        path
        for path in folder.glob("*")
        if path.name[0] not in ".~"
        and (suffix_of(path) in suffixes or _stem(path).startswith(("qrels", "topics")))
        and _stem(path) not in _NOT_DATA
        and _is_table(path)
    )


def _main(paths: list[Path], role: str) -> list[Path]:
    """The files to read for a table. If `documents.csv` exists, `documents_old.csv` is not read as well."""
    exact = [path for path in paths if _stem(path) == role and suffix_of(path)[1:] not in SPLIT_NAMES]
    if len(exact) > 1:
        raise InputError(
            f"{exact[0]} and {exact[1].name} both hold the {role}. Remove one, or set data.{role} in ltr.toml."
        )
    parts = [path for path in paths if not is_review(path)] or [path for path in paths if "review" not in _words(path)]
    return exact or _current(parts)


def _named(root: Path, role: str, pattern: str) -> list[Path]:
    path = root / pattern
    paths = [path] if _is_table(path) else _data_files(path) or sorted(filter(_is_table, path.parent.glob(path.name)))
    if not paths:
        raise InputError(f"data.{role} = {pattern!r} matches no file in {root}. Correct it in ltr.toml.")
    return paths
