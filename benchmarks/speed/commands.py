"""How long every other command keeps a person waiting."""

import click

from benchmarks.speed.generated import write_collection, write_feature_table
from benchmarks.speed.harness import LTR, heading, ltr_run, median_seconds, python, row
from benchmarks.speed.parts import judged_run
from ltr_assets.store.datasets import SYNTHETIC


def commands(bench):
    small = bench.folder()
    python(*LTR, "run", LTR_HOME=small)
    large = bench.trained("travel")[0]
    collection = write_collection(bench.folder() / "generated", 10)

    def seconds(home, *arguments):
        try:
            return f"{median_seconds(python(*arguments, LTR_HOME=home) for _ in range(bench.repeats)):.2f} s"
        except click.ClickException as error:
            return f"FAILED: {error.message.splitlines()[-1]}"

    def on_both_models(name, arguments):
        row(name, seconds(small, *arguments(SYNTHETIC)), seconds(large, *arguments("travel")), "travel")

    heading("Other commands", "Command", "Small", "Large", "The large input")
    row("`--help`", seconds(small, *LTR, "--help"), "", "")
    validate = [seconds(small, *LTR, "validate", folder) for folder in (SYNTHETIC, collection)]
    row("`validate`", *validate, "143,690 documents with vectors")
    evaluate = [seconds(small, *LTR, "evaluate", *_trec_files(bench, rows)) for rows in (1000, 1_000_000)]
    row("`evaluate`", *evaluate, "a run of a million rows")
    on_both_models("`rank`", lambda name: (*LTR, "rank", "--dataset", name, "transit visa"))
    exports = [seconds(small, *LTR, "export", "--to", "opensearch", "--dataset", _trees(bench, n)) for n in (12, 255)]
    row("`export`", *exports, "trees of up to 255 leaves")
    on_both_models("`report`", lambda name: (*LTR, "report", name, "--no-open"))
    on_both_models("Loading the code location", lambda _: ("-c", _LOAD_DEFINITIONS))


_LOAD_DEFINITIONS = "from ltr_assets.definitions import defs; defs.get_repository_def().load_all_definitions()"


def _trees(bench, leaves):
    """A bundle that can be exported."""
    home = bench.folder()
    dataset = write_feature_table(home / "table", 12_000, columns=30)
    (dataset / "ltr.toml").write_text(f"[model]\nleaves = {leaves}\nmin_rows_per_leaf = 10\n")
    return ltr_run(dataset, home).result["paths"]["model"]


def _trec_files(bench, rows):
    (run, judgments), folder = judged_run(rows), bench.folder()
    options = {"sep": " ", "header": False, "index": False}
    judgments.assign(zero=0)[["query_id", "zero", "doc_id", "relevance"]].to_csv(folder / "qrels.txt", **options)
    run = run.assign(q="Q0", rank=run.index % 100 + 1, tag="run")
    run[["query_id", "q", "doc_id", "rank", "score", "tag"]].to_csv(folder / "model.run", **options)
    return folder / "qrels.txt", folder / "model.run"
