"""A failed export is kept only until one of the libraries that make it changes."""

from importlib import metadata
from pathlib import Path

_EXPORTERS = ("onnx", "onnx-ir", "onnxruntime", "onnxscript", "sentence-transformers", "torch", "transformers")


def note_attempt(prepared: Path) -> None:
    prepared.with_suffix(".versions").write_text(_versions(), encoding="utf-8")


def was_attempted_with_these_versions(prepared: Path) -> bool:
    note = prepared.with_suffix(".versions")
    return note.is_file() and note.read_text(encoding="utf-8") == _versions()


def _versions() -> str:
    return "\n".join(f"{name}=={found.version}" for name in _EXPORTERS for found in metadata.distributions(name=name))
