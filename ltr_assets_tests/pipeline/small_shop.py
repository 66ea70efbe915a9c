"""A data set that is quick to encode and has its candidates retrieved."""

from ltr_assets_tests.support import synthetic_tables, write_dataset


def write_small_shop(folder):
    tables = synthetic_tables(300)
    documents = tables["documents"].head(280)
    judgments = tables["judgments"][tables["judgments"]["doc_id"].isin(documents["doc_id"])]
    answered = judgments["query_id"][judgments["relevance"] > 0]
    queries = tables["queries"][tables["queries"]["query_id"].isin(answered)]
    judgments = judgments[judgments["query_id"].isin(answered)]
    return write_dataset(folder, documents=documents, queries=queries, judgments=judgments)
