"""`ltr serve`"""

import click

from ltr_assets.cli._options import dataset_option


@click.command()
@dataset_option
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free one.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token in LTR_SERVE_TOKEN."
)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="Processes; at most one a core helps."
)
def command(dataset: str | None, port: int, host: str, workers: int) -> None:
    """Serve the live model over HTTP, following promotions. --dataset also takes a bundle's folder."""
    from ltr_assets.serving.server import serve

    serve(dataset, host, port, workers, click.echo)
