"""Requests that the served model can rank, for the page and the API docs. They hold no stored document or query."""

import copy
from typing import Any

from ltr_assets.learners.trees import TreeModel
from ltr_assets.serving.live_model import Served

_ROWS = {"a": 0.25, "b": 0.5, "c": 0.75}


def example_request(served: Served) -> dict[str, Any]:
    if not served.is_text:
        has_past_clicks = "logged" in served.ranker.bundle.about
        return {"query": "red sofa" if has_past_clicks else "", "candidates": _feature_rows(served)}
    request = served.ranker.source.sample_request("red sofa")
    return {"query": request.query, "k": 3} | ({} if request.vector is None else {"vector": request.vector.tolist()})


def with_examples(schema: dict[str, Any], served: Served) -> dict[str, Any]:
    """The OpenAPI schema, with bodies that work when "Try it out" sends them unchanged."""
    schema, request = copy.deepcopy(schema), example_request(served)
    document = {"doc_id": "example", "title": "Red sofa"} | (
        {"vector": request["vector"]} if "vector" in request else {}
    )
    examples = {"RankRequest": request, "CompareRequest": request, "DocumentsRequest": {"documents": [document]}}
    if not served.is_text:
        examples["RerankRequest"] = {"query": "", "documents": request["candidates"]}
        schema["paths"] = {path: item for path, item in schema["paths"].items() if not path.startswith("/documents")}
        schema["info"]["description"] = (
            "This model was trained on a feature table. Send each candidate as an object with its `doc_id` and every "
            "feature, null where one is unknown."
        )
    for name, example in examples.items():
        schema["components"]["schemas"][name]["examples"] = [example]
    return schema


def _feature_rows(served: Served) -> list[dict[str, Any]]:
    """Made-up rows, spread over the range that each feature had in training, where the model records it."""
    ranker = served.ranker
    dumped = ranker.model.booster.dump_model(num_iteration=1) if isinstance(ranker.model, TreeModel) else {}
    rows: list[dict[str, Any]] = [{"doc_id": doc_id} for doc_id in _ROWS]
    for column, feature in served.inputs().items():
        seen = dumped.get("feature_infos", {}).get(feature, {"min_value": 0, "max_value": 1})
        for row, share in zip(rows, _ROWS.values(), strict=True):
            value = seen["min_value"] + share * (seen["max_value"] - seen["min_value"])
            row[column] = float(f"{value:.4g}") if feature else None
    return rows
