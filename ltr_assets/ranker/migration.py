"""Opening a bundle of format 1 as one of today's format. The stored bundle is never changed."""

from pathlib import Path
from typing import Any

from ltr_assets.files import read_json, write_json


def upgraded_manifest(folder: Path, about: dict[str, Any]) -> dict[str, Any]:
    if about["kind"] != "text":
        return about
    plan = read_json(folder / "memory" / "retrieval.json")
    retriever = {name: plan[name] for name in ("depth", "extra_depth")}
    return about | {"retriever": retriever | {"hides_future": plan["timeline"]["hides_future"]}}


def upgrade_files(old: Path, new: Path) -> None:
    """Fill the empty folder `new` with links into `old`, and with the few files that differ."""
    if not (old / "index").is_dir():
        write_json(new / "features" / "features.json", {"families": ["table"]})
        return
    for source, target in (("index", "catalogue/words"), ("vectors", "catalogue/vectors"), ("encoder", "encoder")):
        _link(old / source, new / target)
    _replace(new / "catalogue/words/collection.json", {"rules": 1})  # those of `FirstAnalyzer`
    if read_json(old / "memory" / "retrieval.json")["memory"]:
        _link(old / "memory", new / "history")
        # The history went by the catalogue's rows, so the catalogue's ids are its own.
        (new / "history" / "documents.parquet").symlink_to(old / "index" / "documents.parquet")
    _link(old / "features", new / "features")
    plan = read_json(old / "features" / "features.json")
    first = "classic" if plan.pop("classic") else "text_scores"
    write_json(new / "features" / "features.json", plan | {"families": [first, *plan["families"]]})


def _replace(link: Path, entries: dict[str, Any]) -> None:
    content = read_json(link)
    link.unlink()
    write_json(link, content | entries)


def _link(source: Path, target: Path) -> None:
    for path in source.glob("*"):
        target.mkdir(parents=True, exist_ok=True)
        (target / path.name).symlink_to(path)
