"""The per-user store of prepared models, so that each is downloaded and exported once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import PARTIAL_PREFIX, digest, folder_digest, written_aside
from ltr_assets.index.encoder.failed_export import note_attempt, was_attempted_with_these_versions
from ltr_assets.index.encoder.runtime import MANIFEST_FILE, Manifest

Task = Literal["embedding", "reranking"]

# Raise this whenever an export would come out differently.
EXPORT_FORMAT = 4


def copy_model(task: Task, settings: EncoderSettings, folder: Path) -> None:
    """Copy the prepared model into `folder`. With hard links, damage to one bundle would reach every project."""
    from filelock import FileLock
    from platformdirs import user_cache_path

    needs_onnx = settings.engine == "onnx"
    if settings.engine == "auto":
        settings = settings.model_copy(update={"engine": "sentence-transformers" if _has_gpu() else "onnx"})
    local = Path(settings.model).expanduser()
    is_local = local.is_dir()
    if is_local:
        settings = settings.model_copy(update={"model": str(local.resolve())})
    key = digest(EXPORT_FORMAT, task, settings.model_dump(), folder_digest(local) if is_local else None)
    prepared = Path(os.environ.get("LTR_CACHE") or user_cache_path("ltr-assets")) / "models" / key
    if not _is_usable(prepared):
        prepared.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prepared.with_suffix(".lock")):
            if not _is_usable(prepared):
                for leftover in (prepared, *prepared.parent.glob(f"{PARTIAL_PREFIX}*-{key}")):
                    shutil.rmtree(leftover, ignore_errors=True)
                with written_aside(prepared) as partial:
                    _export(task, settings, partial)
                note_attempt(prepared)
    manifest = Manifest.read(prepared)
    if needs_onnx and not manifest.precision:
        raise InputError(f'The model {settings.model!r} was {manifest.note}. Set encoder.engine to "auto".')
    shutil.copytree(prepared, folder, dirs_exist_ok=True)


def model_identity(folder: Path, manifest: Manifest) -> str:
    """A checksum of everything that decides a prepared model's output."""
    scale = {"typical_length": manifest.typical_length} if manifest.typical_length else {}
    return digest(folder_digest(folder, without=MANIFEST_FILE), manifest.prompts | scale)


def _is_usable(prepared: Path) -> bool:
    """Whether the files still match their checksum, and are no failed export that is worth another try."""
    try:
        manifest = Manifest.read(prepared)
    except (FileNotFoundError, ValueError):
        return False
    if manifest.note and not manifest.precision and not was_attempted_with_these_versions(prepared):
        return False
    return manifest.identity == model_identity(prepared, manifest)


def _has_gpu() -> bool:
    # Importing torch takes seconds, so ask it only where a driver is installed.
    if not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return False
    import torch

    return bool(torch.cuda.is_available())


def _export(task: Task, settings: EncoderSettings, folder: Path) -> None:
    """Export in a subprocess, so that torch's memory, thread pools and warnings stay out of this process."""
    folder.mkdir()
    module = "ltr_assets.index.encoder.export"
    command = [sys.executable, "-P", "-m", module, task, settings.model_dump_json(), str(folder)]
    # The child imports what this process does, and nothing that happens to lie in the current folder.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}
    result = subprocess.run(
        command, env=environment, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        if result.returncode == InputError.exit_code:
            raise InputError(reason)
        raise LtrError(f"Preparing the model {settings.model!r} ended with status {result.returncode}: {reason}")
