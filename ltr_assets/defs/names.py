"""A data set's names inside Dagster."""

import re

import dagster as dg

from ltr_assets.files import digest
from ltr_assets.store.datasets import Dataset


def dagster_name(dataset: Dataset) -> str:
    """Dagster allows only ASCII letters, digits and _; a checksum keeps `a-b` and `a_b` apart."""
    safe = re.sub(r"[^A-Za-z0-9_]", "_", dataset.name)
    return safe if safe == dataset.name else f"{safe}_{digest(dataset.name)[:4]}"


def asset_key(dataset: Dataset, asset: str) -> dg.AssetKey:
    return dg.AssetKey([dagster_name(dataset), asset])


def resource_key(dataset: Dataset) -> str:
    return f"ltr_{dagster_name(dataset)}"
