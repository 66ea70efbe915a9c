"""All that a feature may read."""

from dataclasses import dataclass

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.history.visible import VisibleHistory
from ltr_assets.history.visible_clicks import VisibleClicks
from ltr_assets.request import Request


@dataclass(frozen=True)
class RankingEvent:
    """A request, its candidates, and the part of the history that it may see: judgments, or a log's clicks."""

    request: Request
    candidates: Candidates
    history: VisibleHistory | None = None
    clicks: VisibleClicks | None = None
