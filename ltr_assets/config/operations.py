"""Settings for when and where runs happen. None of them changes a score."""

from ltr_assets.config.section import Section


class RetrainingSettings(Section):
    """Unattended runs."""

    cron: str | None = None
    """When to retrain. Written here, the schedule starts running; otherwise it is weekly and stopped."""
    timezone: str = "UTC"
    """Time zone of the schedule."""


class ClusterSettings(Section):
    """Encoding and feature building on several machines."""

    scheduler: str | None = None
    """Address of a Dask scheduler whose workers see LTR_HOME at the same path."""
