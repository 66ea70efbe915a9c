"""From a feature table to test scores with LightGBM alone: `bare_lightgbm TABLE PARAMETERS_JSON ROUNDS`."""

import json
import sys

import lightgbm as lgb
import pandas as pd


def main(file, parameters, rounds):
    table = pd.read_parquet(file)
    names = [name for name in table if name.startswith("feature_")]

    def dataset(split, reference=None):
        rows = table[table["split"] == split]
        groups = rows.groupby("query_id", sort=False).size()
        return lgb.Dataset(rows[names].to_numpy(), rows["relevance"], group=groups, reference=reference)

    training = dataset("train")
    parameters = json.loads(parameters) | {"metric": "ndcg", "eval_at": [10], "verbosity": -1}
    booster = lgb.train(parameters, training, int(rounds), [dataset("validation", training)])
    booster.predict(table.loc[table["split"] == "test", names].to_numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
