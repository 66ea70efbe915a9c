"""Settings for the learner."""

from pydantic import Field

from ltr_assets.config.section import Section


class ModelSettings(Section):
    """The learner. Its capacity is fitted to the data unless set here."""

    learner: str = "lambdarank"
    """`lambdarank`, `classic`, `linear`, `pointwise`, `pairwise`, `listwise`, `xgboost` or `neural`."""
    rounds: int | None = Field(None, ge=1)
    """Most boosting rounds, or steps of the neural learner."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """Shrinkage of each round."""
    leaves: int | None = Field(None, ge=2, le=4096)
    """Most leaves a tree."""
    min_rows_per_leaf: int | None = Field(None, ge=1)
    """Least rows a leaf."""
    hidden_units: int | None = Field(None, ge=1, le=256)
    """Width of the neural learner's hidden layer."""
    weight_decay: float | None = Field(None, gt=0, le=1e6)
    """The neural learner's penalty on squared weights."""
    increasing: list[str] = []
    """Features whose rise may never lower the score. A feature derived from one of them needs its own entry."""
    decreasing: list[str] = []
    """Features whose rise may never raise the score."""
    trials: int = Field(0, ge=0, le=1000)
    """Most trials of a search over the learner's unset settings, scored on validation. 0 is no search."""
    search_seconds: float = Field(600, gt=0)
    """No further trial starts after this many seconds."""
