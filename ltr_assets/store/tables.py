"""A data set that comes as DataFrames. Once they are saved below LTR_HOME, it is a folder like any other."""

import filecmp
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltr_assets.config import SETTINGS_FILE, Settings
from ltr_assets.config.references import located_model, split_reference
from ltr_assets.errors import InputError, suggest
from ltr_assets.files import written_aside
from ltr_assets.sources.inputs import ROLES
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.home import home

if TYPE_CHECKING:
    import pyarrow as pa

_SUFFIXES = (".parquet", ".npy")


def tables_dataset(tables: Collection[str], settings: Mapping[str, Any]) -> Dataset:
    """The data set that these table names and settings make. Nothing is written."""
    for table in tables:
        if table not in ROLES:
            raise InputError(f"{table!r} is no table of a data set. {suggest(str(table), ROLES)}")
    if not tables:
        raise InputError('There are no tables. Give them as in {"documents": ..., "queries": ..., "judgments": ...}.')
    if not (name := Settings().updated(settings).name):
        raise InputError('A data set made of tables needs a name. Give it as in settings={"name": "shop"}.')
    dataset = Dataset(name, home() / "data" / "tables" / name)
    dataset.check_name()
    return dataset


def save_settings(dataset: Dataset, settings: Mapping[str, Any]) -> None:
    """Write them as the folder's `ltr.toml`, so that the UI and the other commands use them too."""
    import tomlkit

    chosen = _with_whole_paths(Settings().updated(settings))
    text = tomlkit.dumps(chosen.model_dump(mode="json", exclude_defaults=True))
    path = dataset.source / SETTINGS_FILE
    if not path.is_file() or path.read_text(encoding="utf-8") != text:
        with written_aside(path) as partial:
            partial.touch(0o600)  # it may hold the webhook
            partial.write_text(text, encoding="utf-8")


def save_tables(dataset: Dataset, tables: Mapping[str, Any]) -> None:
    """Replace the saved tables with these. Hold the run lock to call this."""
    import numpy as np
    import pyarrow.parquet as pq

    # All are converted first, so that a table that is refused leaves the earlier ones whole.
    converted = {
        name: table if name.endswith("_vectors") and isinstance(table, np.ndarray) else _as_arrow(name, table)
        for name, table in tables.items()
    }
    kept = []
    for name, table in converted.items():
        path = dataset.source / (name + _SUFFIXES[isinstance(table, np.ndarray)])
        kept.append(path)
        with suppress(_Unchanged), written_aside(path) as partial:
            if isinstance(table, np.ndarray):
                np.save(partial, table, allow_pickle=False)
            else:
                pq.write_table(table, partial)
            if path.is_file() and filecmp.cmp(partial, path, shallow=False):
                raise _Unchanged
    for path in (dataset.source / (role + suffix) for role in ROLES for suffix in _SUFFIXES):
        if path not in kept:
            path.unlink(missing_ok=True)


class _Unchanged(Exception):
    """Leaves a file as it is, so that the sensor sees no change."""


def _as_arrow(name: str, table: Any) -> "pa.Table":
    import pandas as pd
    import pyarrow as pa

    from ltr_assets.sources.cells import spelled

    if not isinstance(table, pd.DataFrame):
        if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):  # as Polars and DuckDB have
            return pa.table(table)
        raise InputError(f"The table {name!r} is a {type(table).__name__}. Give a DataFrame.")
    if levels := [level for level in table.index.names if level is not None and level not in table.columns]:
        table = table.reset_index(levels)  # ids, as `set_index` or `groupby` leave them

    def converted(column: pd.Series) -> pa.Array:
        with suppress(pa.ArrowException, OverflowError):
            if not isinstance((cells := pa.array(column, from_pandas=True)).type, pa.BaseExtensionType):
                return cells
        # Mixed types, or objects such as UUIDs: as text, they are read as the cells of a CSV file are.
        return pa.array([spelled(value) or None for value in column], pa.large_string())

    return pa.table([converted(column) for _, column in table.items()], names=list(map(str, table.columns)))


def _with_whole_paths(settings: Settings) -> Settings:
    """A caller's paths start from the current folder, while those in `ltr.toml` start from its own."""
    here, features = Path.cwd(), settings.features
    custom = [
        f"{here / location if location.endswith('.py') else location}:{function}"
        for location, function in map(split_reference, features.custom)
    ]
    cross_encoder = features.cross_encoder and located_model(features.cross_encoder, here)
    return settings.updated(
        {
            "encoder": {"model": located_model(settings.encoder.model, here)},
            "features": {"custom": custom, "cross_encoder": cross_encoder},
        }
    )
