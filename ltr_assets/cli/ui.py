"""`ltr ui`"""

from contextlib import suppress

import click

_PORT = click.IntRange(1, 65535)
_ASSET_GRAPH = "/asset-groups"
# Left to itself, MLflow opens on its pages for language models.
_TRAINING_RUNS = "/#/experiments?workflowType=machine_learning"


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@click.option("--dagster-port", type=_PORT, help="By default the last one used, at first 3000, or the next free one.")
@click.option("--mlflow-port", type=_PORT, help="By default the last one used, at first 5000, or the next free one.")
def command(folders: tuple[str, ...], dagster_port: int | None, mlflow_port: int | None) -> None:
    """Start the Dagster and MLflow UIs on this machine, until Ctrl-C.

    FOLDER adds a data set, so that its first run can start in Dagster; a UI that is running takes it up too.
    Dagster's daemon runs too, so schedules fire. DAGSTER_HOME and MLFLOW_TRACKING_URI are honoured.
    """
    from ltr_assets.store.home import ui_url
    from ltr_assets.ui.processes import until_signalled
    from ltr_assets.ui.servers import AlreadyRunning

    graph = _add(folders) if folders else _ASSET_GRAPH
    try:
        with until_signalled():
            _serve(graph, dagster_port, mlflow_port)
    except AlreadyRunning:
        if not folders:
            raise
        click.echo(f"`ltr ui` is running already, and shows the data set in a moment: {ui_url('dagster')}{graph}")


def _add(folders: tuple[str, ...]) -> str:
    """Make the data sets known, and return the page of the last one's graph."""
    from ltr_assets.defs import dagster_name
    from ltr_assets.errors import InputError
    from ltr_assets.sources.inputs import input_files
    from ltr_assets.store.datasets import open_dataset
    from ltr_assets.ui.servers import LOCATION

    datasets = [open_dataset(folder) for folder in folders]
    for dataset in datasets:
        settings = dataset.settings()
        if not (settings.synthetic.enabled or input_files(dataset.source, settings)):
            raise InputError(
                f"{dataset.source} holds no table. Add one, such as judgments.csv, or give another folder."
            )
    for dataset in datasets:
        dataset.register()
    return f"/locations/{LOCATION}/asset-groups/{dagster_name(datasets[-1])}"


def _serve(graph: str, dagster_port: int | None, mlflow_port: int | None) -> None:
    from ltr_assets.store.home import ui_url
    from ltr_assets.ui import servers
    from ltr_assets.ui.ports import claim_ports
    from ltr_assets.ui.processes import Supervisor

    own_mlflow = servers.own_mlflow_server()
    with servers.only_ui(), Supervisor() as supervisor:
        ports = claim_ports({"dagster": dagster_port} | ({} if own_mlflow else {"mlflow": mlflow_port}))
        click.echo(f"Starting. Logs are in {servers.ui_folder()}", err=True)
        loaded = servers.definitions_state()
        supervisor.start(servers.dagster_server(ports["dagster"]))
        if not own_mlflow:
            supervisor.start(servers.mlflow_server(ports["mlflow"]))
        supervisor.wait_until_all_answer()
        click.echo(f"Dagster: {ui_url('dagster')}{graph}")
        click.echo(f"MLflow:  {own_mlflow or ui_url('mlflow')}{_TRAINING_RUNS}")
        for name, address in ({} if own_mlflow else servers.run_tables()).items():
            click.echo(f"  Runs of {name}: {address}")
        click.echo("Press Ctrl-C to stop.", err=True)
        try:
            servers.watch(supervisor, loaded)
        finally:
            with suppress(OSError):  # the terminal may be gone
                click.echo("Stopping.", err=True)
