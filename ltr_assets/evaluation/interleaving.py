"""The outcome of an interleaving experiment, from the server's log."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from ltr_assets.metrics.preference import decided_searches_needed, share_interval


@dataclass(frozen=True)
class Outcome:
    """A search is won by the side whose results got more clicks, a conversion counting as two.

    `b_share` and `interval` are B's share of the searches that either side won. `more_searches` is how many further
    searches would name a winner at that share; None while no search has been won.
    """

    dataset: str
    a: str
    b: str
    started: str
    searches: int
    a_wins: int
    b_wins: int
    b_share: float | None
    interval: tuple[float, float]
    winner: str | None
    more_searches: int | None

    @classmethod
    def of(cls, dataset: str, a: str, b: str, started: str, won: Counter[str | None]) -> Self:
        decided, (low, high) = won["a"] + won["b"], share_interval(won["b"], won["a"])
        winner = b if low > 0.5 else a if high < 0.5 else None
        share = won["b"] / decided if decided else None
        more = None
        if share is not None:
            lacking = 0 if winner else max(decided_searches_needed(share) - decided, 1)
            more = math.ceil(lacking * won.total() / decided)
        return cls(dataset, a, b, started, won.total(), won["a"], won["b"], share, (low, high), winner, more)

    @property
    def verdict(self) -> str:
        if self.winner:
            return f"The winner is {self.winner}."
        if self.more_searches is None:
            return "No winner: no click has fallen on a result that the two sides place differently."
        return f"No winner yet. At this rate it takes about {self.more_searches:,} more searches."


def outcomes(searches: Iterable[dict[str, Any]]) -> list[Outcome]:
    """One for each pair of rankers that the log has mixed, the one that began last first."""
    won: dict[tuple[str, str, str], Counter[str | None]] = {}
    started: dict[tuple[str, str, str], str] = {}
    for search in searches:
        if sides := search.get("interleaved"):
            pair = (search["dataset"], sides["a"]["name"], sides["b"]["name"])
            started[pair] = min(started.get(pair, search["time"]), search["time"])
            won.setdefault(pair, Counter())[_winner(search["results"])] += 1
    return [Outcome.of(*pair, started[pair], won[pair]) for pair in sorted(won, key=started.__getitem__, reverse=True)]


def _winner(results: list[dict[str, Any]]) -> str | None:
    a, b = (sum(r["clicked"] + r["converted"] for r in results if r.get("team") == team) for team in "ab")
    return "a" if a > b else "b" if b > a else None
