"""`ltr serve`"""

from contextlib import ExitStack
from pathlib import Path

import click

from ltr_assets.cli._dataset import takes_dataset


@click.command()
@takes_dataset()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free one.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token in LTR_SERVE_TOKEN."
)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="Processes; at most one a core helps."
)
@click.option(
    "--log",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Record searches and feedback there. Give the data set's folder, and the next run trains on them.",
)
@click.option(
    "--explore",
    type=click.FloatRange(0, 1),
    default=0,
    metavar="SHARE",
    help="Swap two results in this share of searches, such as 0.1, so that position bias can be estimated.",
)
@click.option(
    "--interleave",
    nargs=2,
    metavar="A B",
    help="Mix two rankers' results, for `ltr experiment`. Each is a version's number, live, baseline or a bundle.",
)
def command(
    dataset: str | None,
    port: int,
    host: str,
    workers: int,
    log: Path | None,
    explore: float,
    interleave: tuple[str, str] | None,
) -> None:
    """Serve the live model over HTTP, following promotions.

    DATASET may be a bundle's folder, or models:/NAME@champion to follow MLflow's registry.
    """
    from ltr_assets.serving.options import Options
    from ltr_assets.serving.server import serve

    with ExitStack() as following:

        def local(reference: str) -> str:
            if not reference.startswith("models:/"):
                return reference
            from ltr_assets.tracking.following import followed

            return str(following.enter_context(followed(reference)))

        sides = interleave and (local(interleave[0]), local(interleave[1]))
        options = Options(reference=dataset and local(dataset), log=log, explore=explore, interleave=sides)
        serve(options, host, port, workers, lambda url: click.echo(f"Serving {dataset or options.reference} at {url}"))
