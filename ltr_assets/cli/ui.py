"""`ltr ui`"""

from contextlib import suppress

import click

_PORT = click.IntRange(1, 65535)
_ASSET_GRAPH = "/asset-groups"
# Left to itself, MLflow opens on its pages for language models.
_TRAINING_RUNS = "/#/experiments?workflowType=machine_learning"


@click.command()
@click.option("--dagster-port", type=_PORT, help="By default the last one used, at first 3000, or the next free one.")
@click.option("--mlflow-port", type=_PORT, help="By default the last one used, at first 5000, or the next free one.")
def command(dagster_port: int | None, mlflow_port: int | None) -> None:
    """Start the Dagster and MLflow UIs on this machine, until Ctrl-C.

    Dagster's daemon runs too, so schedules fire. DAGSTER_HOME and MLFLOW_TRACKING_URI are honoured.
    """
    from ltr_assets.ui.processes import until_signalled

    with until_signalled():
        _serve(dagster_port, mlflow_port)


def _serve(dagster_port: int | None, mlflow_port: int | None) -> None:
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
        click.echo(f"Dagster: {ui_url('dagster')}{_ASSET_GRAPH}")
        click.echo(f"MLflow:  {own_mlflow or ui_url('mlflow') + _TRAINING_RUNS}")
        click.echo("Press Ctrl-C to stop.", err=True)
        try:
            servers.watch(supervisor, loaded)
        finally:
            with suppress(OSError):  # the terminal may be gone
                click.echo("Stopping.", err=True)
