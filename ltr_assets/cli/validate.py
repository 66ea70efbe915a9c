"""`ltr validate`: every problem of a data set at once, before any encoding."""

from typing import Any

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import json_option, print_json, set_option


@click.command("validate")
@takes_dataset()
@set_option
@json_option
def command(dataset: str | None, overrides: dict[str, Any], as_json: bool) -> None:
    """List what each file and column of DATASET is read as, and every problem by file and line.

    Exits with 2 if a problem would stop a run.
    """
    from dataclasses import asdict

    from ltr_assets.errors import InputError
    from ltr_assets.sources.summary import examine
    from ltr_assets.store.datasets import open_dataset

    opened = open_dataset(dataset or ".", overrides)
    counts, findings, files = examine(opened.source, opened.settings(overrides))
    errors = [finding for finding in findings if finding.severity == "error"]
    if as_json:
        print_json({"valid": not errors, **counts, "findings": list(map(asdict, findings)), "files": files})
    else:
        for file in files:
            _print_file(file)
        for finding in findings:
            click.echo(f"{finding.severity.capitalize()}: {finding.message}", err=True)
        if not errors:
            click.echo(f"Valid: {', '.join(f'{count:,} {name}'.replace('_', ' ') for name, count in counts.items())}.")
    if errors:
        raise SystemExit(InputError.exit_code)


def _print_file(file: dict[str, Any]) -> None:
    from ltr_assets.cli._display import plain
    from ltr_assets.sources.listing import columns_by_use

    click.echo(plain(f"{file['file']}: {file['read_as']}" + (f", {file['rows']:,} rows" if file["rows"] else "")))
    for use, headers in columns_by_use(file["columns"]).items():
        click.echo(plain(f"  {use}: {', '.join(headers)}"))
