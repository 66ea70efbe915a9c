"""What a run depends on: its files, its settings and the code."""

from functools import cache
from importlib import metadata
from pathlib import Path

from ltr_assets.config import SETTINGS_FILE, Settings
from ltr_assets.config.references import located_model, referenced_files
from ltr_assets.errors import LtrError
from ltr_assets.files import digest, file_digest, folder_digest
from ltr_assets.sources.inputs import input_files
from ltr_assets.store.datasets import Dataset

_LIBRARIES = ("faiss-cpu", "lightgbm", "numpy", "onnxruntime", "pandas", "PyStemmer", "scipy")
_NO_EFFECT_ON_RESULTS = {"retraining", "cluster"}


@cache
def code_fingerprint() -> str:
    package = Path(__file__).parents[1]
    files = sorted(path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return digest([file_digest(path) for path in files], [metadata.version(name) for name in _LIBRARIES])


def data_fingerprints(dataset: Dataset, settings: Settings) -> dict[str, str]:
    """The checksum of each data file, by its name within the data set."""
    folder = dataset.settings_folder
    return {
        str(path.relative_to(folder) if path.is_relative_to(folder) else path): file_digest(path)
        for path in input_files(dataset.source, settings)
        if path.name != "ltr.toml" and path.is_file()
    }


def model_fingerprint(dataset: Dataset, model: str | None) -> str | None:
    """Of a model kept in a folder, which fine-tuning changes under the same name."""
    place = Path(located_model(model, dataset.settings_folder)) if model else None
    return folder_digest(place) if place and place.is_dir() else None


def function_fingerprints(dataset: Dataset, settings: Settings) -> list[str | None]:
    """Of what builds the user's own features: their functions, and a cross-encoder."""
    files = referenced_files(settings.features.custom, dataset.settings_folder)
    return [*map(file_digest, files), model_fingerprint(dataset, settings.features.cross_encoder)]


def source_fingerprint(dataset: Dataset, settings: Settings, data: dict[str, str] | None = None) -> str:
    """All that the user gives. `data` spares reading the files again."""
    data = data_fingerprints(dataset, settings) if data is None else data
    own_parts = function_fingerprints(dataset, settings), model_fingerprint(dataset, settings.encoder.model)
    return digest(data, settings.model_dump(exclude=_NO_EFFECT_ON_RESULTS), own_parts)


def run_fingerprint(dataset: Dataset, settings: Settings, data: dict[str, str] | None = None) -> str:
    return digest(source_fingerprint(dataset, settings, data), code_fingerprint())


def files_stamp(dataset: Dataset) -> str:
    """Changes whenever a file of the data set is written to. It reads no data, so it can be taken often."""
    folder = dataset.settings_folder
    try:
        settings = dataset.settings()
        paths = [*input_files(dataset.source, settings), *referenced_files(settings.features.custom, folder)]
    except LtrError:
        paths = sorted(folder.glob("*"))
    stats = {path: path.stat() for path in (*paths, folder / SETTINGS_FILE) if path.is_file()}
    return digest([(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats.items()])
