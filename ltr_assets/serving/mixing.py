"""Changing the order of a page on purpose: to measure position bias, or to compare two rankers."""

from collections.abc import Iterator, Sequence
from random import Random

from ltr_assets.files import digest

EXPLORED_DEPTH = 10


def exploring_order(count: int, random: Random) -> list[int]:
    """The places of a page, with the first swapped for another near the top. The first has most clicks to tell by."""
    order = list(range(count))
    if count > 1:
        other = random.randrange(1, min(count, EXPLORED_DEPTH))
        order[0], order[other] = other, 0
    return order


def team_draft(a: Sequence[str], b: Sequence[str], page: range, random: Random) -> list[tuple[str, str | None]]:
    """The results at the places `page`, each with the team that picked it: "a", "b" or None.

    In each round both teams pick their best result that is left, and a coin says which stands first. A result that
    both pick is on no team. So the coins change only the order within a round, and pages neither repeat nor skip.
    """
    mixed: list[tuple[str, str | None]] = []
    for picks in _rounds(a, b):
        place = len(mixed)
        if len(picks) == 2 and place in page and place + 1 in page:
            mixed += random.sample(list(zip(picks, "ab", strict=True)), 2)
        else:
            # A round that the page's edge cuts is no fair contest, and must fall the same way on the next page.
            mixed += [(doc_id, None) for doc_id in sorted(picks, key=digest)]
    return mixed[page.start : page.stop]


def _rounds(*rankings: Sequence[str]) -> Iterator[list[str]]:
    taken: set[str] = set()
    teams = [(doc_id for doc_id in ranking if doc_id not in taken) for ranking in rankings]
    while picks := list(dict.fromkeys(filter(None, (next(team, None) for team in teams)))):
        taken.update(picks)
        yield picks
