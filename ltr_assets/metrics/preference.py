"""Which of two rankers searchers prefer, from the searches that each has won.

People look at a running experiment again and again, and stop when it shows a winner. An ordinary interval is then
wrong far more often than it says. This one holds at all looks together: it is Robbins's beta-binomial mixture.
"""

import math

from scipy.optimize import brentq
from scipy.special import betaln, xlog1py, xlogy

ERROR_RATE = 0.05
_PRIOR_WINS = 10  # makes the interval tightest for the shares that real rankers win, 30% to 70%
_SMALLEST_LEAD = 0.01
_EDGE = 1e-12


def share_interval(wins: int, losses: int) -> tuple[float, float]:
    """The 95% interval for the share of decided searches that a ranker wins.

    >>> [round(end, 2) for end in share_interval(600, 400)]
    [0.55, 0.65]
    """
    if not wins + losses:
        return 0.0, 1.0
    share = min(max(wins / (wins + losses), _EDGE), 1 - _EDGE)
    low = brentq(_evidence_against, _EDGE, share, (wins, losses)) if wins else 0.0
    high = brentq(_evidence_against, share, 1 - _EDGE, (wins, losses)) if losses else 1.0
    return low, high


def decided_searches_needed(share: float) -> int:
    """How many it takes to name a winner that wins `share` of them. A share within a point of half counts as 51%."""
    share = 0.5 + max(abs(share - 0.5), _SMALLEST_LEAD)
    return math.ceil(brentq(lambda count: _evidence_against(0.5, count * share, count * (1 - share)), 1, 1e7))


def _evidence_against(share: float, wins: float, losses: float) -> float:
    """Above 0 where the counts rule `share` out."""
    mixture = betaln(_PRIOR_WINS + wins, _PRIOR_WINS + losses) - betaln(_PRIOR_WINS, _PRIOR_WINS)
    return float(mixture - xlogy(wins, share) - xlog1py(losses, -share) + math.log(ERROR_RATE))
