"""Sorting the rows of many queries at once. `query` numbers each row's query from 0."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_COARSER = 6  # bits of a score that give way to the row number; scores that then look equal are compared in full
_LONGEST_SORTED_APART = 1000


def ranked_order(query: np.ndarray, scores: np.ndarray, docs: pa.Array) -> np.ndarray:
    """Row numbers by query, then falling score (missing last), then falling id."""
    scores = np.where(np.isnan(scores), -np.inf, scores) + 0.0  # -0.0 becomes 0.0
    # One sort of integers does nearly all of it: the query's code, then the score as float32 bits in falling order.
    with np.errstate(over="ignore"):
        bits = scores.astype(np.float32).view(np.int32)
    falling_bits = ~(bits ^ (bits >> 31 | np.int32(-(2**31)))).view(np.uint32)
    keys, order = sorted_within(query, falling_bits >> _COARSER, 32 - _COARSER)
    same = keys[1:] == keys[:-1]
    # Equal keys keep their rows' order, which is often right already; sorting text is what costs.
    pairs = np.flatnonzero(same)
    above, below = order[pairs], order[pairs + 1]
    greater_id = pc.greater(docs.take(above), docs.take(below)).fill_null(False).to_numpy(zero_copy_only=False)
    wrong = pairs[(scores[above] < scores[below]) | ((scores[above] == scores[below]) & ~greater_id)]
    if len(wrong):
        groups = np.append(0, np.cumsum(~same))
        tied = np.flatnonzero(np.isin(groups, groups[wrong], kind="table"))
        rows = order[tied]
        ties = pa.table({"key": keys[tied], "score": scores[rows], "doc": docs.take(rows)})
        falling = [("score", "descending"), ("doc", "descending")]
        order[tied] = rows[pc.sort_indices(ties, [("key", "ascending"), *falling]).to_numpy()]
    return order


def sorted_within(query: np.ndarray, values: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The keys `query << bits | values` in order, and their rows."""
    keys, width = query << bits | values, len(query).bit_length()
    if keys.max(initial=0) >> (63 - width):
        order = keys.argsort(kind="stable")
        return keys[order], order
    # Sorting key and row as one number is several times quicker than argsort.
    keys <<= width
    keys |= np.arange(len(keys))
    if (query[1:] >= query[:-1]).all() and 0 < (longest := _longest(query)) <= _LONGEST_SORTED_APART:
        # Short blocks sort far quicker than the whole. Each query lies within a block in one of the two passes.
        for rest in (keys, keys[longest:]):
            whole = len(rest) - len(rest) % (2 * longest)
            rest[:whole].reshape(-1, 2 * longest).sort()
            rest[whole:].sort()
    else:
        keys.sort()
    return keys >> width, keys & ((1 << width) - 1)


def grouped(query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The queries in rising order, and their rows."""
    if (query[1:] >= query[:-1]).all():
        return query, np.arange(len(query))
    return sorted_within(query, np.zeros_like(query), 0)


def _longest(query: np.ndarray) -> int:
    return int(np.diff(np.flatnonzero(query[1:] != query[:-1]), prepend=-1, append=len(query) - 1).max())


def positions(groups: np.ndarray) -> np.ndarray:
    """Each element's place, from 1, in its run of equal values."""
    starts = np.flatnonzero(np.diff(groups, prepend=-2))
    return np.arange(1, len(groups) + 1) - np.repeat(starts, np.diff(starts, append=len(groups)))
