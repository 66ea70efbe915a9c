"""A run's own copy of the report, headed by the run's name, version, settings and links.

Runs may share one evaluation, and a rollback changes where a version stands, so the heading is not the evaluation's.
"""

import re
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ltr_assets.files import digest, link_tree, read_json_or, write_json, written_aside
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import Models, read_models
from ltr_assets.store.runs import OWN_REPORT, REPORT, RunRecord, read_runs
from ltr_assets.store.standing import as_text, name_of, standing, version_of

_ABOUT = "run.json"
_HEADING = re.compile(r'<p class="eyebrow">.*?</p>', re.DOTALL)


def with_own_page(dataset: Dataset, record: RunRecord, links: dict[str, str]) -> RunRecord:
    """Copy the evaluation's folder for this run. `links` maps a label to an address."""
    record = replace(record, folders=record.folders | {OWN_REPORT: f"{OWN_REPORT}/{digest(record.run_id)}"})
    with written_aside(record.folder(dataset, OWN_REPORT), durable=False) as folder:
        link_tree(record.folder(dataset, "evaluation_report"), folder)
        write_json(folder / _ABOUT, {"links": links})
    _head(dataset, record, read_models(dataset))
    return record


def refresh_pages(dataset: Dataset) -> None:
    """Have each kept page say where its version stands now."""
    models = read_models(dataset)
    for record in read_runs(dataset):
        if OWN_REPORT in record.folders and record.report(dataset).is_file():
            _head(dataset, record, models)


def _head(dataset: Dataset, record: RunRecord, models: Models) -> None:
    page, original = record.report(dataset), record.folder(dataset, "evaluation_report") / REPORT
    saved = read_json_or(page.with_name(_ABOUT), {"links": {}})
    about = _about(dataset, record, models) | {"links": saved["links"]}
    if about == saved or not original.is_file():
        return
    templates = FileSystemLoader(Path(__file__).with_name("templates"))
    heading = Environment(loader=templates, autoescape=True, undefined=StrictUndefined).get_template("run.html")
    text = _HEADING.sub(lambda _: heading.render(about), original.read_text(encoding="utf-8"), count=1)
    with written_aside(page) as partial:
        partial.write_text(text, encoding="utf-8")
    write_json(page.with_name(_ABOUT), about)


def _about(dataset: Dataset, record: RunRecord, models: Models) -> dict[str, object]:
    version = version_of(record, models)
    badge, tone, state = ("Rejected", "loss", None) if record.status == "rejected" else ("Passed", "win", None)
    if version:
        is_pinned = models.pinned and version.number == models.newest
        badge, tone, state = {
            "promoted": ("Passed", "win", "is live"),
            "replaced": ("Passed", "win", f"was replaced; version {models.live} is live"),
            "rolled_back": ("Rolled back", "tie", f"is no longer live; version {models.live} is"),
            "held": ("Held", "tie", "passed the gate, and has not been live"),
        }[standing(models, version)]
        if is_pinned and version.number != models.live:
            badge, state = "Held by a pin", f"passed the gate, but a rollback pinned version {models.live}"
    return {
        "dataset": dataset.name,
        "name": name_of(record, models),
        "run_id": record.run_id,
        "finished": record.finished,
        "badge": badge,
        "tone": tone,
        "state": version and f"Version {version.number} {state}",
        "note": record.figures.get("shared_champion"),
        "settings": [f"{name} = {as_text(value)}" for name, value in record.settings.items()],
    }
