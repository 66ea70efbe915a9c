"""Settings for reading a data set and splitting its queries."""

from typing import Literal

from pydantic import Field

from ltr_assets.config.section import Section


class DataSettings(Section):
    """Where the tables are and how to read them."""


class SyntheticSettings(Section):
    """Generate the data instead of reading files."""

    enabled: bool = False
    """Generate a synthetic data set. Its gain proves only the plumbing."""
    grading: Literal["hidden", "text"] = "hidden"
    """`hidden` grades by properties that features see with noise; `text` by BM25 and cosine alone."""
    queries: int = Field(600, ge=10, le=100_000)
    """How many queries to generate."""
    seed: int = Field(0, ge=0)
    """Seed of the generator."""


class SplitSettings(Section):
    """Shares of the queries, used where the queries have no `split` column."""

    validation: float = Field(0.15, gt=0, lt=0.5)
    """Share of the queries that tune the baseline and stop training."""
    test: float = Field(0.15, gt=0, lt=0.5)
    """Share of the queries that the gate is decided on."""
