"""Which file of a data set holds which table, told from names alone so that it is quick."""

import re
from pathlib import Path

from ltr_assets.config import Settings
from ltr_assets.errors import InputError

# The first word of each is the table's own name. Earlier tables win: `ubi_queries_events` is a click log.
_WORDS = {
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
    if not found and len(files) == 1 and _role(files[0]) in ("candidates", "queries", "documents"):
        # Alone, a file such as `results.csv` can only be one flat table.
        return {"judgments": files}
    for role in ROLES:
        if role not in found and (paths := _main([path for path in files if _role(path) == role], role)):
            found[role] = paths
    if "judgments" not in found and "clicks" not in found:
        others = [path for path in files if _role(path) is None]
        graded = _data_files(root / "qrels") or [path for path in others if split_of(path, settings)]
        if graded or (len(others) == 1 and "features" not in found):
            found["judgments"] = graded or others
    if "judgments" in found or "features" in found or "clicks" in found:
        reviews = [path for path in files if is_review(path) and path not in found.get("judgments", [])]
        found |= {"reviews": reviews} if reviews else {}
    return found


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
    return bool(re.fullmatch(r"judge?ments.+", _stem(path))) and not set(_words(path)) & set(SPLIT_NAMES)


def split_of(path: Path, settings: Settings) -> str | None:
    """The split that a file's name stands for."""
    if part := re.fullmatch(r"s([1-5])", _stem(path)):
        return ("train", "train", "train", "validation", "test")[(int(part[1]) - settings.data.fold) % 5]
    return next((SPLIT_NAMES[word] for word in _words(path) if word in SPLIT_NAMES), None)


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
    name = f"_{'_'.join(_words(path))}_"
    return next((role for role, words in _WORDS.items() if any(f"_{word}_" in name for word in words)), None)


def _data_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("*")
        if path.name[0] not in ".~"
        and (suffix_of(path) in _DATA_SUFFIXES or _stem(path).startswith(("qrels", "topics")))
        and _stem(path) not in _NOT_DATA
        and _is_table(path)
    )


def _main(paths: list[Path], role: str) -> list[Path]:
    """A file with just the table's name stands alone, so that `documents_old.csv` is not read as well."""
    plain = [path for path in paths if _stem(path) == role and suffix_of(path)[1:] not in SPLIT_NAMES]
    if len(plain) > 1:
        raise InputError(
            f"{plain[0]} and {plain[1].name} both hold the {role}. Remove one, or set data.{role} in ltr.toml."
        )
    return plain or [path for path in paths if not is_review(path)] or [p for p in paths if "review" not in _words(p)]


def _named(root: Path, role: str, pattern: str) -> list[Path]:
    path = root / pattern
    paths = [path] if _is_table(path) else _data_files(path) or sorted(filter(_is_table, path.parent.glob(path.name)))
    if not paths:
        raise InputError(f"data.{role} = {pattern!r} matches no file in {root}. Correct it in ltr.toml.")
    return paths
