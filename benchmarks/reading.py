"""How long reading and validating takes, on generated files: python benchmarks/reading.py [--rows 1000000]"""

import argparse
import csv
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

from ltr_assets.config import Settings
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.writers import write_letor, write_qrels

ROWS_A_QUERY = 50
FEATURES = 136  # as in MSLR-WEB10K


def judgments(rows, rng):
    row, documents = np.arange(rows), max(rows // 10, ROWS_A_QUERY)
    document = (rng.integers(documents, size=rows)[row // ROWS_A_QUERY] + row % ROWS_A_QUERY) % documents
    columns = {"query_id": row // ROWS_A_QUERY, "doc_id": document, "relevance": rng.integers(4, size=rows)}
    return pd.DataFrame(columns).astype({"query_id": "str", "doc_id": "str"})


def text_dataset(folder, table, name, write):
    folder.mkdir()
    for file, key, text in (("documents", "doc_id", "title"), ("queries", "query_id", "query")):
        ids = table[[key]].drop_duplicates()
        ids.assign(**{text: "a few words about " + ids[key]}).to_csv(folder / f"{file}.csv", index=False)
    write(table, folder / name)
    return folder


def report(label, work, repeats):
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    print("| {} | {:.2f} | {:.2f} |".format(label, *np.median(times, axis=0)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="judgments; the LETOR file gets a twentieth")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    table = judgments(options.rows, rng)
    forms = {
        "CSV": ("judgments.csv", partial(pd.DataFrame.to_csv, index=False)),
        "CSV, all quoted": ("judgments.csv", partial(pd.DataFrame.to_csv, index=False, quoting=csv.QUOTE_ALL)),
        "TREC qrels": ("qrels.txt", write_qrels),
        "JSON Lines": ("judgments.jsonl", partial(pd.DataFrame.to_json, orient="records", lines=True)),
        "Parquet": ("judgments.parquet", pd.DataFrame.to_parquet),
    }
    print("| Read and validated | Wall, s | CPU, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for label, (name, write) in forms.items():
            folder = text_dataset(Path(scratch, label), table, name, write)
            report(f"{len(table):,} judgments, {label}", partial(read_corpus, folder, Settings()), options.repeats)

        documents = pd.DataFrame({"doc_id": np.arange(options.rows), "title": "sofa"})
        prices = pd.Series(rng.random(options.rows) * 10_000).round(2)
        days = pd.Series(pd.to_datetime(rng.integers(10**7, size=options.rows) // 600 * 600 + 17 * 10**8, unit="s"))
        for label, column in {
            "prices with a point": prices,
            "prices with a decimal comma": prices.astype("str").str.replace(".", ","),
            "ISO dates": days,
            "dates as Jira writes them": days.dt.strftime("%d/%b/%y %H:%M"),
        }.items():
            folder = text_dataset(Path(scratch, label), table[:500], "qrels.txt", write_qrels)
            documents.assign(value=column).to_csv(folder / "documents.csv", sep="\t", index=False)
            report(f"{len(column):,} documents, {label}", partial(read_corpus, folder, Settings()), options.repeats)

        rows, path = table[: options.rows // 20], Path(scratch, "features.txt")
        values = pd.DataFrame(rng.random((len(rows), FEATURES)).round(6)).add_prefix("feature_")
        write_letor(rows.join(values), list(values), path)
        label = f"LETOR, {len(rows):,} rows of {FEATURES} features"
        report(label, partial(read_corpus, path, Settings()), options.repeats)
        theirs = partial(load_svmlight_file, str(path), query_id=True)
        report("the same with scikit-learn's reader, not validated", theirs, options.repeats)


if __name__ == "__main__":
    main()
