"""`ltr validate`: every problem of a data set at once, before any encoding."""

from typing import Any

import click

from ltr_assets.cli._options import json_option, print_json, set_option


@click.command("validate")
@click.argument("dataset", default=".")
@set_option
@json_option
def command(dataset: str, overrides: dict[str, Any], as_json: bool) -> None:
    """List every problem of DATASET by file and line. Exits with 2 if one of them would stop a run."""
    from dataclasses import asdict

    from ltr_assets.errors import InputError
    from ltr_assets.sources.summary import examine
    from ltr_assets.store.datasets import open_dataset

    opened = open_dataset(dataset, overrides)
    counts, findings = examine(opened.source, opened.settings(overrides))
    errors = [finding for finding in findings if finding.severity == "error"]
    if as_json:
        print_json({"valid": not errors, **counts, "findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            click.echo(f"{finding.severity.capitalize()}: {finding.message}", err=True)
        if not errors:
            click.echo(f"Valid: {', '.join(f'{count:,} {name}'.replace('_', ' ') for name, count in counts.items())}.")
    if errors:
        raise SystemExit(InputError.exit_code)
