"""Answering a search: rank it, mix or explore if the server was asked to, and log what was shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from random import Random
from typing import Any

from ltr_assets.errors import InputError
from ltr_assets.ranker.pages import MAX_DEPTH, MAX_PAGE, Ranking, Result
from ltr_assets.ranker.request_reader import RETRIEVED_RESULTS
from ltr_assets.serving.live_model import LiveModel, Served
from ltr_assets.serving.log_entry import log_entry, logged_columns
from ltr_assets.serving.log_writer import LogWriter, unlogged_id
from ltr_assets.serving.messages import MAX_TEXT_DOCUMENTS
from ltr_assets.serving.mixing import exploring_order, team_draft


@dataclass(frozen=True)
class Side:
    """One of the two rankers of an interleaving: a model, or that model's baseline."""

    model: LiveModel
    is_baseline: bool = False


@dataclass
class _Page:
    """`notes` says in the log how the order came about."""

    ranking: Ranking
    results: list[Result]
    teams: Mapping[str, str | None] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Searcher:
    live: LiveModel
    log: LogWriter | None = None
    explore: float = 0
    sides: Sequence[Side] = ()
    random: Random = field(default_factory=Random)

    def refresh(self) -> None:
        for model in {self.live, *(side.model for side in self.sides)}:
            model.refresh()

    def search(self, arguments: dict[str, Any], *, logged: bool = True) -> dict[str, Any]:
        """The answer to `POST /rank`. A search that is not `logged` is neither mixed nor explored."""
        served = self.live.served
        check_size(served, arguments.get("candidates"))
        if self.log and logged:
            ranking, results, search_id = self._logged(served, arguments, self.log)
        else:
            ranking = results = served.ranker.rank_query(**arguments)
            search_id = unlogged_id()
        answer = {"results": results, "model_version": served.ranker.bundle.id, "search_id": search_id}
        remarks = {"unknown": ranking.unknown, "unlearned": served.ranker.bundle.about.get("unlearned")}
        return answer | {name: remark for name, remark in remarks.items() if remark}

    def _logged(self, served: Served, arguments: dict[str, Any], log: LogWriter) -> tuple[Ranking, list[Result], str]:
        fields = arguments.get("fields")
        page = self._interleaved(arguments) if self.sides else _ranked(served, arguments)
        if self.random.random() < self.explore:
            self._explore(page)
        search_id = log.search(log_entry(served, arguments, page.ranking, page.results, page.teams) | page.notes)
        for result in page.results:
            values = result.pop("fields")
            if fields is not None:
                result["fields"] = {name: values[name] for name in fields}
        return page.ranking, page.results, search_id

    def _interleaved(self, arguments: dict[str, Any]) -> _Page:
        start, candidates = arguments.get("offset", 0), arguments.get("candidates")
        places = range(start, start + arguments.get("k", RETRIEVED_RESULTS if candidates is None else len(candidates)))
        # A side's results up to a deep page are themselves read in pages, as the ranker limits their size.
        size = min(places.stop, MAX_PAGE) if start and candidates is None else places.stop
        offsets = range(0, min(places.stop, MAX_DEPTH), size) if size else [0]
        rankings, sides = [], {}
        for team, side in zip("ab", self.sides, strict=True):
            served = side.model.served
            rank = served.ranker.rank_baseline if side.is_baseline else served.ranker.rank_query
            first, *later = (rank(**_with_values(served, arguments, offset=offset, k=size)) for offset in offsets)
            first.extend(chain.from_iterable(later))
            rankings.append(first)
            name = f"the baseline of {served.name}" if side.is_baseline else served.name
            sides[team] = {"name": name, "model_version": served.ranker.bundle.id}
        a, b = ([result.doc_id for result in ranking] for ranking in rankings)
        teams = dict(team_draft(a, b, places, self.random))
        by_id = {result.doc_id: result for ranking in rankings for result in ranking}
        # The scores of two models do not compare, and a caller may sort by them.
        results = [_scored(by_id[doc_id], 1 / position) for position, doc_id in enumerate(teams, start + 1)]
        return _Page(rankings[0], results, teams, {"interleaved": sides})

    def _explore(self, page: _Page) -> None:
        """The scores stay in their places, so a caller that sorts by them keeps the swap."""
        known = [result for result in page.results if "unknown" not in result]
        order = exploring_order(len(known), self.random)
        page.results[: len(known)] = [_scored(known[moved], at.score) for moved, at in zip(order, known, strict=True)]
        page.notes["explored"] = True


def check_size(served: Served, candidates: list[Any] | None) -> None:
    documents = sum(isinstance(candidate, dict) for candidate in candidates or ())
    if documents > MAX_TEXT_DOCUMENTS and served.is_text:
        raise InputError(f"There are {documents:,} documents; the limit is {MAX_TEXT_DOCUMENTS:,}. Send ids.")


def _ranked(served: Served, arguments: dict[str, Any]) -> _Page:
    ranking = served.ranker.rank_query(**_with_values(served, arguments))
    return _Page(ranking, list(ranking))


def _with_values(served: Served, arguments: dict[str, Any], **changes: int) -> dict[str, Any]:
    """The log's values are asked for with the search, so they are those that the model saw."""
    fields = dict.fromkeys([*arguments.get("fields", ()), *logged_columns(served)])
    return {**arguments, **changes, "fields": list(fields)}


def _scored(result: Result, score: float) -> Result:
    kept = {name: value for name, value in result.items() if name not in ("features", "contributions", "bias")}
    return Result(kept, score=score)
