"""The candidate source of a model that learned from a log without document text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ltr_assets.event import RankingEvent
from ltr_assets.history.clicks import ClickHistory
from ltr_assets.history.visible_clicks import VisibleClicks
from ltr_assets.ranker.table_source import TableSource
from ltr_assets.request import GivenCandidate, Request
from ltr_assets.sources.cells import CellReader

SUGGESTIONS = 50


class LoggedTableSource(TableSource):
    """Ranks the caller's rows. A model that reads no column can find its own candidates among the past clicks.

    `flags` maps a column such as `stock=low` to the category and the value that it marks.
    """

    def __init__(
        self,
        columns: Mapping[str, str],
        cells: Callable[[str], CellReader],
        clicks: ClickHistory | None,
        flags: Mapping[str, Sequence[str]],
    ) -> None:
        super().__init__(columns, cells)
        self._clicks, self._flags = clicks, flags
        self.columns = [*self.columns, *dict.fromkeys(name for name, _ in flags.values())]

    def event(self, request: Request) -> RankingEvent:
        clicks = VisibleClicks(self._clicks, request.query) if self._clicks else None
        given = request.candidates
        if given is None and clicks and not self.columns:
            given = dict.fromkeys(clicks.suggestions(SUGGESTIONS), GivenCandidate({}, None))
        elif given and self._flags:
            given = {doc_id: self._flagged(candidate) for doc_id, candidate in given.items()}
        return replace(super().event(replace(request, candidates=given)), clicks=clicks)

    def _flagged(self, candidate: GivenCandidate) -> GivenCandidate:
        flags = {}
        for flag, (name, level) in self._flags.items():
            if name in candidate.content:
                value = self._cells_of(name).text(candidate.content[name], f"`{name}` of a candidate")
                flags[flag] = None if value is None else float(value == level)
        return candidate._replace(content=candidate.content | flags)
