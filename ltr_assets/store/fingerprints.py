"""What a run depends on: its files, its settings and the code."""

import os
from contextlib import suppress
from pathlib import Path

from ltr_assets.config import SETTINGS_FILE, Settings
from ltr_assets.config.references import located_model, referenced_files
from ltr_assets.errors import LtrError
from ltr_assets.files import digest, file_digest, folder_digest
from ltr_assets.sources.inputs import input_files
from ltr_assets.sources.server_logs import is_search_log
from ltr_assets.store.code_versions import code_version
from ltr_assets.store.datasets import Dataset

FILES, SETTINGS = "source_files", "settings"
_NO_EFFECT_ON_RESULTS = {"retraining", "cluster"}


def code_fingerprint() -> str:
    """Changes whenever the code version of any stage does."""
    return code_version("ltr_assets.pipeline.graph")


def data_fingerprints(dataset: Dataset, settings: Settings) -> dict[str, str]:
    """The checksum of each data file, by its name within the data set."""
    folder = dataset.settings_folder
    return {
        str(path.relative_to(folder) if path.is_relative_to(folder) else path): file_digest(path)
        for path in input_files(dataset.source, settings)
        if path.name != "ltr.toml" and path.is_file()
    }


def model_fingerprint(dataset: Dataset, model: str | None) -> str | None:
    """The checksum of a model in a local folder, since fine-tuning changes it without changing its name."""
    place = Path(located_model(model, dataset.settings_folder)) if model else None
    return folder_digest(place) if place and place.is_dir() else None


def function_fingerprints(dataset: Dataset, settings: Settings) -> list[str | None]:
    """The checksums of the user's feature functions, cross-encoder and second encoder."""
    files = referenced_files(settings.features.custom, dataset.settings_folder)
    models = (settings.features.cross_encoder, settings.features.second_encoder)
    return [*map(file_digest, files), *(model_fingerprint(dataset, model) for model in models)]


def settings_fingerprint(dataset: Dataset, settings: Settings) -> str:
    """One checksum of the settings, and of the user's functions and models that they name."""
    own_parts = function_fingerprints(dataset, settings), model_fingerprint(dataset, settings.encoder.model)
    return digest(settings.model_dump(exclude=_NO_EFFECT_ON_RESULTS), own_parts)


def source_versions(dataset: Dataset, settings: Settings, data: dict[str, str] | None = None) -> dict[str, str]:
    """The data versions of the graph's two sources. Pass `data` to avoid reading the files again."""
    data = data_fingerprints(dataset, settings) if data is None else data
    return {FILES: digest(data), SETTINGS: settings_fingerprint(dataset, settings)}


def run_fingerprint(dataset: Dataset, settings: Settings, data: dict[str, str] | None = None) -> str:
    return digest(source_versions(dataset, settings, data), code_fingerprint())


def watched_files(dataset: Dataset, *, with_logs: bool = False) -> dict[Path, os.stat_result]:
    """The files that a run would read, or all of the folder's if the settings are broken.

    The logs of `ltr serve` are left out by default: they never rest, and can be read while they grow.
    """
    folder, stats = dataset.settings_folder, {}
    try:
        settings = dataset.settings()
        paths = [*input_files(dataset.source, settings), *referenced_files(settings.features.custom, folder)]
    except (LtrError, OSError):
        paths = sorted(folder.glob("*"))
    for path in (*(one for one in paths if with_logs or not is_search_log(one)), folder / SETTINGS_FILE):
        with suppress(OSError):  # an export may be replacing it right now
            stats[path] = path.stat()
    return stats


def files_stamp(dataset: Dataset, *, with_logs: bool = False) -> str:
    """Changes whenever a file of the data set is written to. It reads no data, so it can be taken often."""
    stats = watched_files(dataset, with_logs=with_logs)
    return digest([(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats.items()])
