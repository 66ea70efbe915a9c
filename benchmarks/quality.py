"""NDCG@10 of the defaults, cross-validated and on test, beside the hybrid, the classic recipe and stock learners.

    python -m benchmarks.quality [COLLECTION...] [--stock NAME]... [--set NAME=VALUE]... [--no-test]

Cross-validation uses five folds of the training and validation queries. The stock learners get the default
features, their own default parameters, and early stopping on validation. mq2008's test figure pools its five
official folds; its cross-validation uses the training and validation parts of the first.
"""

import os
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from ltr_assets.cli._options import set_option
from ltr_assets.config import merged
from ltr_assets.metrics import compare
from ltr_assets.pipeline.experiments import held_out, held_out_ndcg
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import training_data
from ltr_assets.store.datasets import open_dataset

COLLECTIONS = ("travel", "vispub", "cs276", "cranfield", "dbpedia", "mq2008")
ROUNDS, PATIENCE = 500, 50


def query_numbers(rows):
    return np.arange(len(rows.groups)).repeat(rows.groups)


def grades(rows):
    return np.log2(rows.gains + 1)


def stock_lightgbm(data):
    import lightgbm as lgb

    levels = np.unique(np.concatenate([data.train.gains, data.validation.gains]))
    train, validation = (
        lgb.Dataset(rows.matrix, levels.searchsorted(rows.gains), group=rows.groups)
        for rows in (data.train, data.validation)
    )
    parameters = {"objective": "lambdarank", "label_gain": levels.tolist(), "eval_at": [10], "verbosity": -1}
    return lgb.train(parameters, train, ROUNDS, [validation], callbacks=[lgb.early_stopping(PATIENCE, verbose=False)])


def stock_xgboost(data):
    import xgboost

    train, validation = data.train, data.validation
    # Given gains in place of grades, it takes fractional ones too.
    ranker = xgboost.XGBRanker(
        n_estimators=ROUNDS, early_stopping_rounds=PATIENCE, eval_metric="ndcg@10", ndcg_exp_gain=False
    )
    held = {"eval_set": [(validation.matrix, validation.gains)], "eval_qid": [query_numbers(validation)]}
    return ranker.fit(train.matrix, train.gains, qid=query_numbers(train), verbose=False, **held)


def stock_catboost(data):
    import catboost

    train, validation = (
        catboost.Pool(rows.matrix, grades(rows), group_id=query_numbers(rows)) for rows in (data.train, data.validation)
    )
    ranker = catboost.CatBoostRanker(
        iterations=ROUNDS, eval_metric="NDCG:top=10;type=Exp", verbose=False, allow_writing_files=False
    )
    return ranker.fit(train, eval_set=validation, early_stopping_rounds=PATIENCE)


STOCK = {"LightGBM": stock_lightgbm, "XGBoost": stock_xgboost, "CatBoost": stock_catboost}


def parts(folder, settings, *, on_test):
    def build(more):
        chosen = merged(settings, more)
        dataset = open_dataset(folder, chosen)
        return Build(dataset, dataset.settings(chosen))

    if not on_test:
        return held_out(build({"folds": 5}))
    if folder.name == "mq2008":
        return [(build({"data": {"fold": fold}}), "test") for fold in range(1, 6)]
    return [(build({}), "test")]


def measure(folder, settings, stock, *, on_test):
    """One row a query, one column a ranker."""
    tables = []
    classic = parts(folder, settings | {"recipe": "classic", "features": {}}, on_test=on_test)
    for (build, split), classic_part in zip(parts(folder, settings, on_test=on_test), classic, strict=True):
        own = held_out_ndcg(build, split)
        table = {"Baseline": own["baseline"], "Classic": held_out_ndcg(*classic_part)["model"], "Default": own["model"]}
        table |= {name: held_out_ndcg(build, split, STOCK[name](training_data(build)))["model"] for name in stock}
        tables.append(pd.DataFrame(table))
    return pd.concat(tables)


def row(name, table):
    def gain(over):
        result = compare(table[over], table["Default"])
        return "{:+.1%} ({:+.1%} to {:+.1%})".format(result.gain, *result.gain_interval)

    low, high = compare(np.zeros(len(table)), table["Default"]).difference_interval
    means = {ranker: f"{mean:.4f}" for ranker, mean in table.mean().items()}
    means["Default"] += f" ({low:.3f} to {high:.3f})"
    return [name, f"{len(table):,}", *means.values(), gain("Baseline"), gain("Classic")]


def print_row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


@click.command(help=__doc__)
@click.argument("collections", nargs=-1)
@click.option("--stock", multiple=True, default=list(STOCK), type=click.Choice([*STOCK, "none"]))
@click.option("--test/--no-test", default=True, help="Leave the test queries alone while you choose settings.")
@set_option
def main(collections, stock, test, overrides):
    data, stock = Path(os.environ.get("LTR_TEST_DATA", "../shared/data")), [name for name in stock if name in STOCK]
    rankers = ["Baseline", "Classic", "Default", *stock]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("LTR_HOME", scratch)
        for on_test in (False, True) if test else (False,):
            header = ["Test" if on_test else "Cross-validated", "Queries", *rankers, "Over baseline", "Over classic"]
            print_row(header)
            print_row(["---"] * len(header))
            means = []
            for name in collections or COLLECTIONS:
                table = measure(data / name, overrides, stock, on_test=on_test)
                print_row(row(name, table))
                means.append(table.mean())
            print_row(["Mean", "", *(f"{mean:.4f}" for mean in pd.DataFrame(means).mean()), "", ""])
            print()


if __name__ == "__main__":
    main()
