"""Cold start-up time and memory, against importing sentence-transformers: python benchmarks/serving.py [DATASET]

DATASET is a data set that has a live model, or a bundle's folder. Each figure is the median over new processes,
after one that is not counted and fills the system's file cache.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import time

QUERY = "Do I need a transit visa for a layover in London?"
LTR = [sys.executable, "-m", "ltr_assets"]
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(command, ready=None):
    """Wall seconds, CPU seconds and peak megabytes, until the process ends or is `ready`."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    if ready:
        while not ready():
            if process.poll() is not None:
                sys.exit(f"{command} failed")
            time.sleep(0.01)
        process.kill()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode and not ready:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MAXRSS_BYTES / 1e6


def measure_server(dataset):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()

    def listening():
        with socket.socket() as client:
            if client.connect_ex(address):
                return False
            try:
                client.sendall(b"GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n")
                return b" 200 " in client.recv(64)
            except ConnectionError:
                return False

    return measure([*LTR, "serve", "--dataset", dataset, "--port", str(address[1])], listening)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="travel")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    in_python = f"from ltr_assets import Ranker; Ranker.load({options.dataset!r}).rank_query({QUERY!r})"
    cases = {
        "`import sentence_transformers`": lambda: measure([sys.executable, "-c", "import sentence_transformers"]),
        "`ltr rank`": lambda: measure([*LTR, "rank", QUERY, "--dataset", options.dataset]),
        "`Ranker.load` and one query": lambda: measure([sys.executable, "-c", in_python]),
        "`ltr serve`, until healthy": lambda: measure_server(options.dataset),
    }
    rounds = [[case() for case in cases.values()] for _ in range(options.repeats + 1)][1:]
    medians = [list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    print("| New process | Seconds | Share of the first row | CPU seconds | Peak MB |\n|---|---|---|---|---|")
    for label, (wall, cpu, megabytes) in zip(cases, medians, strict=True):
        print(f"| {label} | {wall:.2f} | {wall / medians[0][0]:.0%} | {cpu:.2f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
