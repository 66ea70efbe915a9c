"""Small data sets, and ways to run them, that many tests share."""

import subprocess
import sys

from ltr_assets.config import Settings
from ltr_assets.pipeline.stage import Build
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.store.datasets import open_dataset

LENIENT = {"gate": {"min_gain": -1.0, "require_significance": False}}


def synthetic_tables(queries=100, seed=0):
    settings = Settings().updated({"synthetic": {"enabled": True, "queries": queries, "seed": seed}})
    corpus = read_corpus(None, settings)
    return {name: getattr(corpus, name).copy() for name in ("documents", "queries", "judgments", "candidates")}


def write_dataset(folder, toml="", **tables):
    """Save the tables as CSV files; one that is None is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        if table is not None:
            table.to_csv(folder / f"{name}.csv", index=False)
    if toml:
        (folder / "ltr.toml").write_text(toml)
    return folder


def build_of(folder, **settings):
    """The stages alone, without Dagster or MLflow: `build_of(folder).folder(lambdamart_model)` is a bundle."""
    dataset = open_dataset(folder, settings)
    return Build(dataset, dataset.settings(settings))


def ltr(*arguments, **options):
    """Run the command as a user would."""
    command = [sys.executable, "-m", "ltr_assets", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def imported_by(*arguments):
    """The modules that a fresh interpreter imports for these arguments."""
    done = subprocess.run([sys.executable, "-X", "importtime", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
