"""Retrieve in OpenSearch, and rerank with `ltr serve`.

    python examples/opensearch_rerank.py INDEX "red sofa"

The index's `_id` is the data set's `doc_id`, so the server adds each hit's columns and history. A hit that the server's
catalogue lacks is ranked by the fields that come with it. Elasticsearch takes the same request.
"""

import os
import sys

import click
import requests

WINDOW = 100


def search(query: str, index_url: str, reranker_url: str, size: int = 10) -> list[dict]:
    """OpenSearch's best `WINDOW` hits, reordered and cut to `size`. Without the reranker, they keep their order."""
    request = {"size": WINDOW, "query": {"multi_match": {"query": query, "fields": ["title", "text"]}}}
    found = requests.post(f"{index_url}/_search", json=request, timeout=30)
    found.raise_for_status()
    hits = found.json()["hits"]["hits"]
    documents = [hit["_source"] | {"doc_id": hit["_id"]} for hit in hits]
    try:
        reranked = requests.post(
            f"{reranker_url}/v1/rerank",
            json={"query": query, "documents": documents, "top_n": size},
            headers={"Authorization": f"Bearer {os.environ.get('LTR_SERVE_TOKEN', 'none')}"},
            timeout=5,
        )
        reranked.raise_for_status()
    except requests.RequestException as error:
        print(f"Keeping OpenSearch's order: {getattr(error.response, 'text', error)}", file=sys.stderr)
        return hits[:size]
    return [hits[result["index"]] | {"_score": result["relevance_score"]} for result in reranked.json()["results"]]


@click.command(help=__doc__)
@click.argument("index")
@click.argument("query")
@click.option("--opensearch", default="http://127.0.0.1:9200", show_default=True)
@click.option("--reranker", default="http://127.0.0.1:8000", show_default=True)
def main(index: str, query: str, opensearch: str, reranker: str) -> None:
    for hit in search(query, f"{opensearch}/{index}", reranker):
        print(f"{hit['_score']:.4f}", hit["_id"], hit["_source"].get("title", ""), sep="\t")


if __name__ == "__main__":
    main()
