"""`ltr serve --log` appends to a data set's files all day, also between two steps of a run."""

from ltr_assets.files import read_json, write_json
from ltr_assets.pipeline.stage import Build
from ltr_assets.sources.server_logs import is_search_log


def hold_logs_still(build: Build, run_id: str) -> None:
    """Let a step in a process of its own take the logs as the run's first step saw them, and so reuse its work."""
    files, folder = build.data_fingerprints, build.dataset.settings_folder
    logs = {name: checksum for name, checksum in files.items() if is_search_log(folder / name)}
    if not logs:
        return
    path = build.dataset.state / "logs_seen.json"
    if path.is_file() and (seen := read_json(path))["run_id"] == run_id:
        others = {name: checksum for name, checksum in files.items() if name not in logs}
        build.data_fingerprints = others | seen["logs"]
    else:
        write_json(path, {"run_id": run_id, "logs": logs})
