"""Settings for retrieval, features, the baseline and the gate."""

from typing import Literal

from pydantic import Field

from ltr_assets.config.section import Section

Gain = Literal["exponential", "linear"]


class LabelSettings(Section):
    """What a grade is worth."""

    gain: Gain = "exponential"
    """`exponential` counts a grade as 2^rel - 1; `linear` as rel, which suits scales such as 0 to 100."""


class TextSettings(Section):
    """Lexical matching."""

    language: str = "auto"
    """Of stemming and stop words: a Snowball name or code such as `russian` or `ru`, `none`, or `auto` to infer it."""
    bm25: Literal["lucene", "okapi"] = "lucene"
    """`okapi` gives the scores of rank_bm25's BM25Okapi."""
    k1: float = Field(1.5, gt=0)
    """BM25's saturation of term frequency."""
    b: float = Field(0.75, ge=0, le=1)
    """BM25's length normalisation."""


class RetrievalSettings(Section):
    """Candidates, where the data set gives none."""

    depth: int = Field(50, ge=10, le=1000)
    """Candidates from each of BM25 and cosine."""
    extra_depth: int = Field(30, ge=0, le=200)
    """Candidates from each further source: the memory of judged queries, and every further text field."""
    approximate_above: int = Field(30_000, ge=1000)
    """Vector search is exact up to this many vectors, and approximate above."""


class FeatureSettings(Section):
    """Features are derived from the columns that the data has."""

    without: list[str] = []
    """Feature families to leave out."""
    custom: list[str] = []
    """Your own features, each as `file.py:function` (beside ltr.toml) or `module:function`."""
    cross_encoder: str | None = None
    """A cross-encoder that scores the top candidates, such as `cross-encoder/ms-marco-MiniLM-L6-v2`."""
    cross_encoder_depth: int = Field(20, ge=1, le=1000)
    """How many of the hybrid's top candidates the cross-encoder scores."""


class BaselineSettings(Section):
    """The ranking to beat."""

    columns: list[str] = []
    """For a ready feature table: one column, or two to blend. A hybrid that does better on validation still wins."""


class GateSettings(Section):
    """What a model must reach on the test queries to go live."""

    min_gain: float = Field(0.20, ge=-1)
    """Least gain in NDCG@10 over the baseline; 0.2 is 20%."""
    require_significance: bool = True
    """The gain's paired bootstrap interval must lie above 0."""
    confidence: float = Field(0.95, ge=0.5, lt=1)
    """Level of that interval."""
    min_test_queries: int = Field(5, ge=1)
    """Least number of test queries."""
    require_engine_parity: bool = True
    """Where the candidates carry your engine's order, the model must be no worse than it."""
    max_champion_loss: float = Field(0.01, ge=0, le=1)
    """How much worse than the live model a new one may be, on test queries that neither trained on."""
