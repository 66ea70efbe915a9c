"""The per-user store of prepared models, so that each is downloaded and exported once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import digest, file_digest, written_aside

Task = Literal["embedding", "reranking"]

# Raise this whenever an export would come out differently.
EXPORT_FORMAT = 1


def copy_model(task: Task, settings: EncoderSettings, folder: Path) -> None:
    """Copy the prepared model into `folder`. A link would let damage to one bundle reach every project."""
    from filelock import FileLock
    from platformdirs import user_cache_path

    if settings.engine == "auto" and _has_gpu():
        settings = settings.model_copy(update={"engine": "sentence-transformers"})
    local = Path(settings.model).expanduser()
    is_local = bool(settings.model) and local.is_dir()
    if is_local:
        settings = settings.model_copy(update={"model": str(local.resolve())})
    key = digest(EXPORT_FORMAT, task, settings.model_dump(), folder_digest(local) if is_local else None)
    prepared = Path(os.environ.get("LTR_CACHE") or user_cache_path("ltr-assets")) / "models" / key
    if not prepared.is_dir():
        prepared.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prepared.with_suffix(".lock")):
            if not prepared.is_dir():
                with written_aside(prepared) as partial:
                    _export(task, settings, partial)
    shutil.copytree(prepared, folder, dirs_exist_ok=True)


def folder_digest(folder: Path) -> str:
    """A name for the content of a model's folder, leaving out hidden files such as git's."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    return digest([(name.as_posix(), file_digest(folder / name)) for name in shown])


def _has_gpu() -> bool:
    # Importing torch takes seconds, so ask it only where a driver is installed.
    if not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return False
    import torch

    return bool(torch.cuda.is_available())


def _export(task: Task, settings: EncoderSettings, folder: Path) -> None:
    """In a process of its own, which takes torch's memory, thread pools and warnings with it."""
    folder.mkdir()
    command = [sys.executable, "-m", "ltr_assets.index.encoder_export", task, settings.model_dump_json(), str(folder)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        if result.returncode == InputError.exit_code:
            raise InputError(reason)
        raise LtrError(f"Preparing the model {settings.model!r} ended with status {result.returncode}: {reason}")
