"""Finding a request's candidates in the catalogue."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.catalogue import Catalogue, Search
from ltr_assets.catalogue.filters import Condition
from ltr_assets.catalogue.layout import IDS, MAIN
from ltr_assets.history.visible import VisibleHistory
from ltr_assets.history.visible_clicks import VisibleClicks
from ltr_assets.index.arrays import Allowed
from ltr_assets.request import DocumentAsQuery, Request
from ltr_assets.retrieval.shortlist import shortlist

FULL_FIELDS = 8
_MOST_DEPTH = 1000


@dataclass(frozen=True)
class Retriever:
    """Takes `depth` documents from each of BM25 and cosine, and `extra_depth` from every further source.

    With `hides_future`, documents from after the request's day are skipped. More than `full_fields` further text
    fields share the depth of that many, or time would grow with the square of their number. `shown` is the length of
    the lists that a log showed, for a model that learned from those: see `shortlist`.
    """

    depth: int
    extra_depth: int
    hides_future: bool
    full_fields: int | None = None
    shown: int | None = None

    def candidates(
        self,
        request: Request,
        catalogue: Catalogue,
        history: VisibleHistory | VisibleClicks | None,
        conditions: Sequence[Condition] = (),
    ) -> Candidates:
        """The best documents among those for which all `conditions` hold."""
        search = Search(catalogue, request)
        own, others = self._found(request, search, catalogue, history, self._allowed(request, catalogue, conditions))
        found = _as_candidates(search, catalogue, own, others)
        if not self.shown or not len(found):
            return found
        clicks = history if isinstance(history, VisibleClicks) else None
        return replace(found, reference=shortlist(found, clicks, self.shown))

    def sources(
        self, request: Request, catalogue: Catalogue, history: VisibleHistory | VisibleClicks | None
    ) -> dict[str, np.ndarray]:
        """The ids that each source contributes to `candidates`, under the source's name in plain words."""
        search, allowed = Search(catalogue, request), self._allowed(request, catalogue, ())
        found = self._by_source(request, search, catalogue, history, allowed)
        return {name: catalogue.ids[rows] for name, rows in found.items()}

    def further(
        self,
        request: Request,
        catalogue: Catalogue,
        history: VisibleHistory | VisibleClicks | None,
        conditions: Sequence[Condition],
        first: Candidates,
        taken: Collection[str],
    ) -> Candidates | None:
        """The best documents that are not among those `taken`, or None if there are no more.

        The `first` candidates come with them, because features compare a candidate with the best ones.
        """
        search, permitted = Search(catalogue, request), self._allowed(request, catalogue, conditions)
        left = permitted(np.arange(len(catalogue.ids))) if permitted else np.ones(len(catalogue.ids), bool)
        left[_known(catalogue.rows_of(list(taken)))] = False
        if not left.any():
            return None
        # Rounds grow, so that a deep page needs few of them.
        deeper = replace(self, depth=min(max(self.depth, len(taken) // 2), _MOST_DEPTH))
        own, others = deeper._found(request, search, catalogue, history, left.__getitem__)
        rows = catalogue.rows_of(first.ids)
        found = _as_candidates(search, catalogue, np.union1d(own, _known(rows[first.own])), [*others, _known(rows)])
        return replace(found, reference=np.isin(found.ids, first.ids[first.reference])) if self.shown else found

    def _found(
        self,
        request: Request,
        search: Search,
        catalogue: Catalogue,
        history: VisibleHistory | VisibleClicks | None,
        allowed: Allowed | None,
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The rows that BM25 and cosine find, and those of each further source."""
        by_words, by_vector, *others = self._by_source(request, search, catalogue, history, allowed).values()
        return np.union1d(by_words, by_vector), others

    def _by_source(
        self,
        request: Request,
        search: Search,
        catalogue: Catalogue,
        history: VisibleHistory | VisibleClicks | None,
        allowed: Allowed | None,
    ) -> dict[str, np.ndarray]:
        found = {
            "BM25": search.terms().search(self.depth, allowed),
            "cosine": catalogue.vectors.search(request.vector, self.depth, allowed),
        }
        fields = catalogue.layout.fields
        further = [name for name, field in fields.items() if field.searchable and name not in (MAIN, IDS)]
        share = min(1, self.full_fields / len(further)) if self.full_fields and further else 1
        for name in further:
            found[f"BM25 over {name}"] = search.terms(name).search(math.ceil(share * self.extra_depth), allowed)
        if IDS in fields:
            found["its id"] = search.terms(IDS).search(self.depth, allowed)
        if history:
            suggested = _known(catalogue.rows_of(history.suggestions(self.extra_depth)))
            found["similar past queries"] = suggested[allowed(suggested)] if allowed else suggested
        return found

    def _allowed(self, request: Request, catalogue: Catalogue, conditions: Sequence[Condition]) -> Allowed | None:
        masks = [mask for mask in (catalogue.shown, *map(catalogue.passing, conditions)) if mask is not None]
        if isinstance(request, DocumentAsQuery):
            masks.append(np.arange(len(catalogue.ids)) != catalogue.rows_of([request.doc_id])[0])
        passes = reduce(np.logical_and, masks).__getitem__ if masks else None
        if not self.hides_future or math.isnan(request.day):
            return passes
        dates = catalogue.values[:, [column.source for column in catalogue.layout.columns].index("date")]
        next_day = math.floor(request.day) + 1
        return lambda rows: ~(dates[rows] >= next_day) & (passes(rows) if passes else True)


def _as_candidates(search: Search, catalogue: Catalogue, own: np.ndarray, others: list[np.ndarray]) -> Candidates:
    rows = catalogue.in_order(np.unique(np.concatenate([own, *others])))
    return search.candidates(rows, np.isin(rows, own, assume_unique=True))


def _known(rows: np.ndarray) -> np.ndarray:
    return rows[rows >= 0]
