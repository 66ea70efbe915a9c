"""Does correcting for position bias recover the ranking that true labels teach?

    python benchmarks/position_bias.py [--data FOLDER] [--collections mq2008 cs276] [--folds 5] [--seeds 3]

Clicks are simulated from the judgments, read as any click log is, and trained on with the default learner.
Every model ranks all of the test queries' documents, and is scored on the true judgments.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.learners import Rows, TrainingData, train
from ltr_assets.metrics import compare, gains, per_query_metrics, ranked
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.stage import Build
from ltr_assets.schema import PAIR, SPLITS
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.store.datasets import Dataset

SEARCHES, SHOWN, SHUFFLED, NOISE, PARTS = 100, 10, 0.1, 0.1, 5
BM25 = {"mq2008": "feature_25", "cs276": "bm25"}
RAW, CORRECTED, TRUE, TRUE_SHOWN = "raw clicks", "corrected clicks", "true labels", "true labels, shown rows"


def labelled_features(folder):
    """Text is turned into features once, without the memory of judged queries, which would hand over true labels."""
    corpus = read_corpus(folder, Settings())
    features = corpus.features
    if features is None:
        build = Build(Dataset(folder.name, folder), Settings().updated({"features": {"without": ["memory"]}}))
        features = pd.concat([feature_table(build, split) for split in SPLITS]).drop(columns="relevance")
    return features.merge(corpus.judgments, on=PAIR)


def simulate(shown, top_grade, rng):
    log = shown[[*PAIR, "relevance", "rank"]].merge(pd.DataFrame({"search": range(SEARCHES)}), how="cross")
    search = log.groupby(["query_id", "search"]).ngroup()
    shuffled = (rng.random(search.max() + 1) < SHUFFLED)[search]
    position = log["rank"].mask(shuffled, pd.Series(rng.random(len(log))).groupby(search).rank(method="first"))
    attractive = NOISE + (1 - NOISE) * gains(log["relevance"]) / gains(top_grade)
    return log[PAIR].assign(position=position, clicked=rng.random(len(log)) < attractive / position)


def fitted(table, names, splits, settings):
    def rows(split):
        part = table[table["query_id"].map(splits) == split].sort_values(PAIR, ascending=[True, False])
        return Rows.from_table(part, names, part.groupby("query_id").size().to_numpy(), settings.labels.gain)

    return train(TrainingData.of(names, rows("train"), rows("validation")), settings).model


def measure(table, bm25, folder, folds, seeds):
    """NDCG@10 of each test query, seed and kind of label, and how far each estimate of the bias was from 1/rank."""
    names = [name for name in table if name not in (*PAIR, "relevance")]
    shown = ranked(table, score=bm25).query(f"rank <= {SHOWN}")
    queries = np.random.default_rng(0).permutation(sorted(set(table["query_id"])))
    table.drop(columns="relevance").to_parquet(folder / "features.parquet")
    results, errors = [], []
    for seed in range(seeds):
        settings = Settings(seed=seed)
        simulate(shown, table["relevance"].max(), np.random.default_rng(seed)).to_parquet(folder / "clicks.parquet")
        for fold in range(folds):
            roles = np.array(["train", "train", *SPLITS])[(np.arange(len(queries)) - fold) % PARTS]
            splits = pd.Series(roles, queries)
            pd.DataFrame({"query_id": queries, "query": queries, "split": roles}).to_csv(folder / "queries.csv")
            raw = read_corpus(folder, settings.updated({"data": {"examination": [1]}}))
            corrected = read_corpus(folder, settings)
            estimate = np.array(corrected.notes["clicks"]["examination"])
            errors.append(np.abs(estimate * np.arange(1, len(estimate) + 1) - 1).max())
            labelled = {
                RAW: raw.features.merge(raw.judgments, on=PAIR),
                CORRECTED: corrected.features.merge(corrected.judgments, on=PAIR),
                TRUE_SHOWN: shown,
                TRUE: table,
            }
            test = table[table["query_id"].map(splits) == "test"]
            matrix = test[names].to_numpy(np.float32)
            scores = {kind: fitted(rows, names, splits, settings).predict(matrix) for kind, rows in labelled.items()}
            ndcg = {
                kind: per_query_metrics(test[PAIR].assign(score=score), test, metrics=["ndcg@10"])["ndcg@10"]
                for kind, score in ({"BM25": test[bm25]} | scores).items()
            }
            results.append(pd.DataFrame(ndcg).assign(seed=seed))
    return pd.concat(results), errors


def closed(means):
    return (means[CORRECTED] - means[RAW]) / (means[TRUE] - means[RAW])


def report(name, results, errors):
    by_query = results.drop(columns="seed").groupby("query_id").mean()
    print(f"\n{name}: NDCG@10 on {len(by_query)} queries")
    for kind, value in by_query.mean().items():
        low, high = compare(by_query[RAW], by_query[kind]).difference_interval
        print(f"  {kind:<24} {value:.4f}  against raw clicks, 95% interval {low:+.4f} to {high:+.4f}")
    by_seed = ", ".join(f"{share:.0%}" for share in closed(results.groupby("seed").mean()))
    print(f"  distance closed: {closed(by_query.mean()):.0%} (by seed: {by_seed})")
    print(f"  largest error of the estimated examination at any rank: {max(errors):.0%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("LTR_TEST_DATA", "../shared/data"))
    parser.add_argument("--collections", nargs="+", choices=list(BM25), default=list(BM25))
    parser.add_argument("--folds", type=int, choices=range(1, PARTS + 1), default=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for name in options.collections:
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
            os.environ["LTR_HOME"] = home
            table = labelled_features((options.data / name).resolve())
            report(name, *measure(table, BM25[name], Path(folder), options.folds, options.seeds))


if __name__ == "__main__":
    main()
