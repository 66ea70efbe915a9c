"""The best model that has been live. A new one must match it too, or small losses would add up over many retrains."""

from ltr_assets.store.live import Models, Version

BETTER_VERSION = "better_version"
"""The figure that names the earlier version, if any, that was still ahead when this one passed the gate."""


def best_version(models: Models) -> Version | None:
    """It follows from the live version, so a rollback forgets the versions that it undoes."""
    if (live := models.live_version) is None:
        return None
    if BETTER_VERSION in live.figures:
        return models.version(live.figures[BETTER_VERSION]) or live
    # Release 0.1.0 kept no such figure, and the test scores are the best guess.
    earlier = [version for version in models.versions if version.number in models.earlier]
    return max([live, *earlier], key=lambda version: version.figures.get("model_ndcg", 0))
