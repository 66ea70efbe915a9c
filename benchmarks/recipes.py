"""The default and the thorough recipe side by side: NDCG@10, and the processor time that ranking a query takes.

python -m benchmarks.recipes [COLLECTION...] [--recipe NAME]... [--no-test] [--set NAME=VALUE]...
"""

import os
import tempfile
import time
from pathlib import Path

import click
import pandas as pd

from benchmarks.quality import COLLECTIONS, parts, print_row
from ltr_assets.cli._options import set_option
from ltr_assets.metrics import compare
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.data import split_queries
from ltr_assets.pipeline.experiments import held_out_ndcg
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker

TIMED_QUERIES = 20


def milliseconds_a_query(build):
    ranker, queries = BundleRanker(build.folder(lambdamart_model)), split_queries(build)
    requests = source_of(build).requests(ranker, queries[queries["split"] == "test"].head(TIMED_QUERIES))
    ranker.warm_up()
    started = time.process_time()
    for request in requests:
        ranker.rank(request)
    return 1000 * (time.process_time() - started) / len(requests)


def row(folder, settings, *, on_test):
    started, builds = time.process_time(), parts(folder, settings, on_test=on_test)
    table = pd.concat(held_out_ndcg(build, split) for build, split in builds)
    seconds, result = time.process_time() - started, compare(table["baseline"], table["model"])
    gain = "{:+.1%} ({:+.1%} to {:+.1%})".format(result.gain, *result.gain_interval)
    means = [f"{table[ranker].mean():.4f}" for ranker in ("baseline", "model")]
    return [f"{len(table):,}", *means, gain, f"{milliseconds_a_query(builds[0][0]):.1f}", f"{seconds:.0f}"]


@click.command(help=__doc__)
@click.argument("collections", nargs=-1)
@click.option("--recipe", "recipes", multiple=True, default=["auto", "thorough"])
@click.option("--test/--no-test", default=True, help="Without the test queries: five folds of the others.")
@set_option
def main(collections, recipes, test, overrides):
    data = Path(os.environ.get("LTR_TEST_DATA", "../shared/data"))
    print_row(["Collection", "Recipe", "Queries", "Baseline", "Model", "Gain", "ms a query", "s in this process"])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("LTR_HOME", scratch)
        for name in collections or COLLECTIONS:
            for recipe in recipes:
                print_row([name, recipe, *row(data / name, overrides | {"recipe": recipe}, on_test=test)])


if __name__ == "__main__":
    main()
