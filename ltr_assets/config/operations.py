"""Settings for when and where runs happen. None of them changes a score."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from ltr_assets.config.section import Section
from ltr_assets.errors import LtrError


class _BadWebhook(LtrError):
    """Not a ValueError, whose report would repeat the address: that is a secret."""

    exit_code = 2


class RetrainingSettings(Section):
    """Unattended runs."""

    cron: str | None = None
    """When to retrain. Written here, the schedule starts running; otherwise it is weekly and stopped."""
    timezone: str = "UTC"
    """Time zone of the schedule, such as `Europe/Paris`."""
    watch: bool = False
    """Start the sensor that retrains when the files or settings change."""
    quiet_seconds: int = Field(60, ge=1)
    """How long the files must stay the same before the sensor takes them to be whole."""
    webhook: str | None = Field(None, repr=False)
    """Where a failed or rejected run is posted: a web address, or one of Apprise. LTR_WEBHOOK sets it for all."""
    keep_builds: int = Field(5, ge=1)
    """How many runs and versions keep their files. The live and the previous model always do."""
    max_drift: float = Field(0.25, gt=0, le=1)
    """Warn when a feature's or the grades' distribution is further than this from the live model's (0 to 1)."""
    max_row_change: float = Field(0.25, gt=0)
    """Warn when a table has grown or shrunk by more than this share since the live model."""

    @field_validator("cron")
    @classmethod
    def _real_times(cls, cron: str | None) -> str | None:
        if cron is None:
            return None
        from croniter import croniter

        if not ((len(cron.split()) == 5 or cron.startswith("@")) and croniter.is_valid(cron, strict=True)):
            raise ValueError('Give minute, hour, day, month and weekday, as in "0 3 * * 1"')
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise ValueError('Name a time zone, such as "UTC" or "Europe/Paris"') from None
        return zone

    @model_validator(mode="before")
    @classmethod
    def _one_address(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            raise _BadWebhook('retraining must be one table: [retraining], then lines such as webhook = "https://...".')
        address = table.get("webhook")
        if address not in (None, "") and not (isinstance(address, str) and "://" in address):
            raise _BadWebhook(
                "retraining.webhook is one address, and must begin with https://, http:// or Apprise's scheme."
            )
        return table


class ClusterSettings(Section):
    """Encoding and feature building on several machines."""

    scheduler: str | None = None
    """Address of a Dask scheduler whose workers see LTR_HOME at the same path."""
