"""`ltr run` against the peer: from nothing, with nothing changed, and after a small change."""

import pandas as pd

from benchmarks.speed.harness import PEER, against, heading, ltr_run, median_seconds, python, row

_COLUMNS = ("Work", "ltr-assets", "Peer", "Ratio", "Must reach")


def runs(bench):
    heading("Whole runs, against the peer", *_COLUMNS, "Test NDCG@10, ours and the peer's")
    for name in ("travel", "vispub"):
        # In turns, so that a slow spell of the machine falls on both.
        ours, peers = zip(*[(bench.cold_run(name), bench.cold_peer(name)) for _ in range(bench.repeats)], strict=True)
        _compare(f"{name}, nothing cached but the encoder", ours, peers, 1.3)
        if name == "travel":
            home, _ = bench.trained(name)
            _compare("travel, nothing changed", [ltr_run(bench.copy_of(name), home) for _ in range(5)], peers, 20)
            retrained, cached = zip(*[_retrain(bench, name, seed) for seed in range(bench.repeats)], strict=True)
            _compare("travel, 1% changed", retrained, peers, 2)
            _compare("travel, 1% changed; the peer has a vector cache", retrained, cached, None)


def _retrain(bench, name, seed):
    dataset = bench.copy_of(name)
    for table, column in (("documents", "title"), ("queries", "query")):
        rows = pd.read_csv(dataset / f"{table}.csv", dtype=str, keep_default_na=False)
        rows.loc[rows.sample(frac=0.01, random_state=seed).index, column] += " (updated)"
        rows.to_csv(dataset / f"{table}.csv", index=False)
    cache = bench.trained_peer(name) / "cache.pickle"
    ours = ltr_run(dataset, bench.trained(name)[0])
    return ours, python(*PEER, dataset, bench.folder(), "--cache", cache, **bench.offline)


def _compare(work, ours, peers, least):
    mine, theirs = median_seconds(ours), median_seconds(peers)
    verdict = against(theirs / mine, least) if least else (f"{theirs / mine:.1f}x", "")
    quality = ", ".join(f"{done[0].result['model_ndcg']:.4f}" for done in (ours, peers))
    row(work, f"{mine:.2f} s", f"{theirs:.1f} s", *verdict, quality)
