"""What an asset of the user's receives when it takes one of a data set's assets as an input."""

from pathlib import Path
from typing import Any

import dagster as dg

from ltr_assets.defs.names import PROMOTED, Group
from ltr_assets.store.live import find_bundle


class Outputs(dg.IOManager):
    """Gives the folder of an asset's last materialization. For `promoted_model` that is the live bundle."""

    def __init__(self, group: Group, instance: dg.DagsterInstance) -> None:
        self._group, self._instance = group, instance

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """The stage has written its folder already."""

    def load_input(self, context: dg.InputContext) -> Path | str:
        folder = self._folder(context.asset_key)
        return str(folder) if context.dagster_type.typing_type is str else folder

    def _folder(self, key: dg.AssetKey) -> Path:
        if key == self._group.key(PROMOTED):
            return find_bundle(self._group.dataset.name)
        event = self._instance.get_latest_materialization_event(key)
        if event and event.asset_materialization:
            folder = Path(str(event.asset_materialization.metadata["path"].value))
            if folder.is_dir():
                return folder
        raise dg.Failure(f"{key.to_user_string()} has no output. Materialize it first.")


def outputs_manager(group: Group) -> dg.IOManagerDefinition:
    @dg.io_manager(description=f"Gives downstream assets the folders of {group.dataset.name}.")
    def outputs(context: dg.InitResourceContext) -> Outputs:
        assert context.instance
        return Outputs(group, context.instance)

    return outputs
