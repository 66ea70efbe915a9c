"""A home that release 0.1.0 wrote, and the tests that it still opens."""

import json
import tarfile
from pathlib import Path


def unpack_home(home):
    """Returns, for each version of each data set, the release's run ids and its scores for some requests."""
    with tarfile.open(Path(__file__).with_name("home-0.1.0.tar.xz")) as archive:
        archive.extractall(home, filter="data")
    return json.loads((home / "expected.json").read_text())
