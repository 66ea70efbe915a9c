"""Following a model in MLflow's registry, so that a server needs no disk in common with training."""

import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import written_aside
from ltr_assets.redaction import public_address, without_secrets
from ltr_assets.store.locating import DOWNLOADED, Location
from ltr_assets.threads import repeating
from ltr_assets.tracking.location import database, own_uri, refuse_unsupported, tracking_uri

POLL_SECONDS = 3.0
_URI = re.compile(r"models:/(?P<name>.+)(@(?P<alias>[\w-]+)|/(?P<number>\d+))")

_log = logging.getLogger(__name__)


@contextmanager
def followed(uri: str) -> Iterator[Path]:
    """Keep the model at `uri` downloaded while the block runs. The file that is yielded says where it lies."""
    # By default MLflow retries for minutes, and here the next look comes in seconds.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    with TemporaryDirectory(prefix="ltr-registry-", ignore_cleanup_errors=True) as folder:
        follower = Follower(uri, Path(folder))
        with repeating(follower.refresh, POLL_SECONDS):
            yield follower.pointer


class Follower:
    def __init__(self, uri: str, folder: Path) -> None:
        if not (parts := _URI.fullmatch(uri)):
            raise InputError(f"{uri!r} names no model. Write models:/NAME@champion, or models:/NAME/3 for a version.")
        refuse_unsupported()
        if not own_uri() and not database().exists():
            raise InputError(f"There is no MLflow store at {database()}. Set MLFLOW_TRACKING_URI to that of training.")
        self._uri, self._parts, self._folder = uri, parts, folder
        self.pointer = folder / DOWNLOADED
        self._location = self._downloaded()
        self._location.save(self.pointer)

    def refresh(self) -> None:
        """While the registry cannot be read, the model in hand is served, and marked as stale."""
        before = self._location
        try:
            self._location = self._downloaded()
        except LtrError as error:
            if not before.problem:
                _log.warning("Keeping the model in hand. %s", error)
            self._location = replace(before, problem=str(error))
        if self._location != before:
            self._location.save(self.pointer)
        if self._location.bundle != before.bundle:
            # The one before stays, since a worker may be loading it.
            for old in set(self._folder.glob("*/bundle")) - {before.bundle, self._location.bundle}:
                shutil.rmtree(old.parent, ignore_errors=True)

    def _downloaded(self) -> Location:
        from mlflow import MlflowClient

        from ltr_assets.tracking.artifacts import download_bundle

        name, alias, number = self._parts.group("name", "alias", "number")
        try:
            client = MlflowClient(tracking_uri())
            found = client.get_model_version_by_alias(name, alias) if alias else client.get_model_version(name, number)
            target = self._folder / f"{found.version}-{found.creation_timestamp}"
            if not target.is_dir():
                with written_aside(target) as partial:
                    partial.mkdir()
                    download_bundle(client, found, partial)
        except Exception as error:
            reason = without_secrets(str(error)).partition("\n")[0][:300].rstrip(".")
            message = f"{self._uri} cannot be fetched from MLflow at {public_address(tracking_uri())}: {reason}."
            raise InputError(f"{message} Check the name and MLFLOW_TRACKING_URI.") from None
        version = found.tags.get("ltr_version", found.version)
        return Location(target / "bundle", int(version))
