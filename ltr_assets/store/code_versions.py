"""The version of a module: a checksum of all the code that it imports, and of the libraries' versions.

Imports are read from the source, so nothing heavy is loaded, and an import inside a function counts too.
"""

import sys
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import grimp

from ltr_assets.files import digest, file_digest

_PACKAGE = "ltr_assets"
_ROOT = Path(__file__).parents[2]
# Any other library whose import name is not its own is found too, but by a slow search.
_DISTRIBUTIONS = {
    "dateutil": "python-dateutil",
    "faiss": "faiss-cpu",
    "spellchecker": "pyspellchecker",
    "Stemmer": "PyStemmer",
    "xgboost": "xgboost-cpu",
    "yaml": "PyYAML",
}


@cache
def code_version(module: str) -> str:
    files = {path.relative_to(_ROOT).as_posix(): _checksum(path) for path in files_of(module)}
    return digest(files, libraries_of(module))


def files_of(module: str) -> list[Path]:
    """The source files that a module reaches, and the templates and other data in their packages."""
    sources = {_source(name) for name in _reached(module) if _is_ours(name)}
    return sorted(sources.union(*(_data_files(folder) for folder in {path.parent for path in sources})))


def libraries_of(module: str) -> dict[str, str | None]:
    """Each library that a module reaches, with its version; None if it is not installed."""
    names = [name for name in _reached(module) if not _is_ours(name) and name not in sys.stdlib_module_names]
    return {name: _library_version(name) for name in sorted(names)}


@cache
def _reached(module: str) -> set[str]:
    return {module, *_imports().find_upstream_modules(module)}


@cache
def _imports() -> grimp.ImportGraph:
    graph = grimp.build_graph(
        _PACKAGE, include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )
    # A module that nothing imports is loaded by its name, as a learner is. It counts for all of its package.
    for module in graph.find_descendants(_PACKAGE):
        package = module.rpartition(".")[0]
        if package != _PACKAGE and not (graph.find_modules_that_directly_import(module) or graph.find_children(module)):
            for neighbour in {package, *graph.find_children(package)} - {module}:
                graph.add_import(importer=neighbour, imported=module)
    return graph


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == _PACKAGE


@cache
def _source(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _data_files(folder: Path) -> list[Path]:
    files = []
    for path in folder.glob("[!._]*"):
        if path.is_dir() and not (path / "__init__.py").exists():
            files += _data_files(path)
        elif path.is_file() and path.suffix != ".py":
            files.append(path)
    return files


_checksum = cache(file_digest)
_installed = cache(metadata.packages_distributions)


@cache
def _library_version(name: str) -> str | None:
    for distribution in (_DISTRIBUTIONS.get(name, name), name):
        for found in metadata.distributions(name=distribution):
            return found.version
    owners = _installed().get(name) if find_spec(name) else None
    return metadata.version(owners[0]) if owners else None
