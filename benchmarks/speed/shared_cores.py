"""Two retrains and a busy server on the same cores, against each of them alone."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from benchmarks.speed.harness import heading, ltr_run, row
from benchmarks.speed.queries import LOAD_SECONDS, client, travel_bundle, travel_test_queries

MOST_SLOWDOWN = 3.5


def shared_cores(bench):
    queries, trained = travel_test_queries(bench), bench.trained("travel")[0]

    def retrain(_):
        shutil.copytree(trained / "data" / "vectors", (home := bench.folder()) / "data" / "vectors")
        return ltr_run(bench.data / "travel", home).seconds

    def seconds_a_search(send, is_over):
        started = time.perf_counter()
        for number in count(1):
            send("/rank", {"query": queries[number % len(queries)]})
            if is_over():
                return (time.perf_counter() - started) / number

    with client(travel_bundle(bench), bench.folder()) as send, ThreadPoolExecutor(2) as pool:
        run_alone, end = retrain(0), time.perf_counter() + LOAD_SECONDS
        search_alone = seconds_a_search(send, lambda: time.perf_counter() > end)
        runs = [pool.submit(retrain, number) for number in range(2)]
        search = seconds_a_search(send, lambda: any(run.done() for run in runs))
        run = max(run.result() for run in runs)
    heading("Two retrains and a server at once", "Work", "Alone", "Together", "Slower by", f"{MOST_SLOWDOWN}x at most")
    for work, unit, alone, together in (
        ("A retrain", "s", run_alone, run),
        ("A search", "ms", 1000 * search_alone, 1000 * search),
    ):
        verdict = "holds" if together <= MOST_SLOWDOWN * alone else "MISSED"
        row(work, f"{alone:.1f} {unit}", f"{together:.1f} {unit}", f"{together / alone:.1f}x", verdict)
