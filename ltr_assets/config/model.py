"""Settings for the learner."""

from pydantic import Field

from ltr_assets.config.section import Section


class ModelSettings(Section):
    """The learner. Its capacity is fitted to the data unless set here."""

    learner: str = "lambdarank"
    """Which learner trains the model."""
    rounds: int | None = Field(None, ge=1)
    """Most boosting rounds."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """Shrinkage of each round."""
    leaves: int | None = Field(None, ge=2, le=4096)
    """Most leaves a tree."""
    min_rows_per_leaf: int | None = Field(None, ge=1)
    """Least rows a leaf."""
    increasing: list[str] = []
    """Features whose rise may never lower the score."""
    decreasing: list[str] = []
    """Features whose rise may never raise the score."""
