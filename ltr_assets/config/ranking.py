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
    trusted: list[str] = []
    """Columns or functions to keep although they predict the label so well that they look like a leak."""
    second_encoder: str | None = None
    """An embedding model that gives features only. The thorough recipe's is `intfloat/e5-small-v2`."""
    second_query_prompt: str | None = None
    """As `encoder.query_prompt`, for the second encoder. The thorough recipe's model gets its own."""
    second_document_prompt: str | None = None
    """As `encoder.document_prompt`, likewise."""
    cross_encoder: str | None = None
    """A model that scores the top candidates. The thorough recipe's is `cross-encoder/ms-marco-MiniLM-L6-v2`."""
    cross_encoder_depth: int = Field(30, ge=1, le=1000)
    """How many of the first model's top candidates the cross-encoder scores."""
    cross_encoder_characters: int = Field(600, ge=20)
    """How much of a document's title and text the cross-encoder reads."""


class BaselineSettings(Section):
    """The ranking to beat."""

    columns: list[str] = []
    """For a ready feature table: one column, or two to blend. A hybrid that does better on validation still wins."""


class GateSettings(Section):
    """What a model must reach on the test queries to go live."""

    min_gain: float = Field(0.20, ge=-1)
    """Least gain in NDCG@10 over the baseline; 0.2 is 20%."""
    require_significance: bool = True
    """The gain must be beyond chance by a paired sign-flip test, over a baseline that beats a random order."""
    confidence: float = Field(0.95, ge=0.5, lt=1)
    """Level of those tests, which are two-sided, and of the intervals."""
    min_test_queries: int = Field(5, ge=1)
    """Least number of test queries."""
    require_engine_parity: bool = True
    """Where the candidates carry your engine's order, the model must be no worse than it."""
    require_past_clicks_parity: bool = True
    """For a log, the model must be no worse than sorting by each query's past clicks."""
    max_champion_loss: float = Field(0.01, ge=0, le=1)
    """How much worse than the live model, or the best earlier one, a new one may be on queries new to both."""
    max_title_loss: float = Field(0.03, ge=0, le=1)
    """How much less often than the baseline the model may put a document first for its title; 0.03 is 3 points."""
    max_damaged_title_loss: float = Field(0.05, ge=0, le=1)
    """The same for a title with a word missing or mistyped."""
    auto_promote: bool = True
    """Make a model that passes live at once. Otherwise it waits for `ltr promote`, as after `ltr run --no-promote`."""
