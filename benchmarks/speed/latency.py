"""The median time of `rank_query`, in a process of its own: `latency QUERIES.json MODEL [PEER_THREADS]`."""

import json
import sys
import time
from pathlib import Path
from statistics import median

WARM_UP = 20


def main(queries, model, peer_threads=None):
    if peer_threads:
        from benchmarks.speed.peer import PeerRanker

        ranker = PeerRanker(Path(model), int(peer_threads))
    else:
        from ltr_assets import Ranker

        ranker = Ranker.load(model)
    seconds = []
    for query in json.loads(Path(queries).read_bytes()):
        started = time.perf_counter()
        results = ranker.rank_query(query)
        seconds.append(time.perf_counter() - started)
        assert len(results) == 10
    print(median(seconds[WARM_UP:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
