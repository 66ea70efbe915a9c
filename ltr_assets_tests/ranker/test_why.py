import json

import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr as commands
from ltr_assets.errors import InputError
from ltr_assets_tests.bundles import text_model


def why(*arguments):
    words = ["why", str(text_model().folder), *arguments]
    return CliRunner().invoke(commands, words, catch_exceptions=False).stdout


def test_the_reasons_add_up_to_the_gap_to_the_results_above():
    ranker = text_model().ranker
    results, by_baseline = ranker.rank_query("tent", k=4), ranker.rank_baseline("tent", k=200)
    answer = json.loads(why("tent", results[3].doc_id, "--json"))
    assert (answer["model_rank"], [one["doc_id"] for one in answer["above"]]) == (4, [r.doc_id for r in results[:3]])
    assert by_baseline[answer["baseline_rank"] - 1].doc_id == results[3].doc_id
    assert "BM25" in answer["found_by"] or "cosine" in answer["found_by"]
    gap = results[3].score - sum(result.score for result in results[:3]) / 3
    assert sum(reason["contribution"] for reason in answer["reasons"]) == pytest.approx(gap)
    assert "It loses to the mean of those on:" in why("tent", results[3].doc_id)


def test_a_document_that_was_not_retrieved_and_one_that_does_not_exist():
    ranker = text_model().ranker
    found = set(ranker.features(ranker.source.sample_request("tent"))[0].candidates.ids)
    missed = next(doc_id for doc_id in ranker.source.catalogue.ids if doc_id not in found)
    assert "It was not retrieved" in why("tent", missed)
    with pytest.raises(InputError, match="not among the model's documents"):
        why("tent", "no such id")
