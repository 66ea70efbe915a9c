"""Whole runs on generated data, with their peak memory and their longest stages."""

import json
import shutil
from pathlib import Path

from benchmarks.speed.generated import DOCUMENTS, QUERIES, write_collection, write_feature_table
from benchmarks.speed.harness import heading, ltr_run, median_seconds, python, row
from ltr_assets.files import read_json
from ltr_assets.ranker.bundle import TRAINING_CURVE


def scale(bench):
    columns = ("Size", "Documents", "Queries", "Time", "Time / size", "Peak memory", "NDCG@10, hybrid and model")
    heading("Scale, with supplied vectors, one run each", *columns, "Longest stages")
    for times in bench.scales:
        home = bench.folder()
        run = ltr_run(write_collection(home / "generated", times), home, watch_memory=True)
        sizes = f"{times}x", f"{DOCUMENTS * times:,}", f"{QUERIES * times:,}"
        costs = f"{run.seconds:.0f} s", f"{run.seconds / times:.1f} s", f"{run.peak_bytes / 1e9:.1f} GB"
        row(*sizes, *costs, "{baseline_ndcg:.3f}, {model_ndcg:.3f}".format(**run.result), _longest_stages(home))
        shutil.rmtree(home)


def table(bench):
    columns = ("Rows", "ltr-assets", "Bare LightGBM", "Rounds", "Time taken", "Must reach", "Peak memory")
    heading("A feature table of 136 columns, from Parquet to report", *columns, "Longest stages")
    dataset, ours, bare = write_feature_table(bench.folder() / "wide", bench.table_rows), [], []
    for _ in range(bench.repeats):
        home = bench.folder()
        ours.append(ltr_run(dataset, home, watch_memory=True))
        model = Path(ours[-1].result["paths"]["model"])
        parameters = json.dumps(read_json(model.with_suffix(".json"))["parameters"])
        rounds = max(map(len, read_json(model / TRAINING_CURVE)["curves"].values()))
        bare.append(python("-m", "benchmarks.speed.bare_lightgbm", dataset / "features.parquet", parameters, rounds))
    mine, theirs = median_seconds(ours), median_seconds(bare)
    verdict = f"{mine / theirs:.2f}x", f"1.5x at most: {'holds' if mine <= 1.5 * theirs else 'MISSED'}"
    memory = f"{ours[-1].peak_bytes / 1e9:.1f} GB"
    row(f"{bench.table_rows:,}", f"{mine:.0f} s", f"{theirs:.0f} s", rounds, *verdict, memory, _longest_stages(home))


def _longest_stages(home):
    facts = {path.parent.name: read_json(path) for path in home.glob("data/state/*/*/*.json")}
    seconds = {name: about["seconds"] for name, about in facts.items() if "seconds" in about}
    return ", ".join(f"{name} {seconds[name]:.0f} s" for name in sorted(seconds, key=seconds.get, reverse=True)[:7])
