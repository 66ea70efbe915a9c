import pytest

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder.prompts import chosen_prompts


@pytest.mark.parametrize(
    ("saved", "default_name", "settings", "expected"),
    [
        ({}, None, {}, ("", "")),
        ({"query": "q: ", "passage": "p: ", "corpus": "c: "}, None, {}, ("q: ", "p: ")),
        ({"corpus": "c: "}, None, {}, ("", "c: ")),
        ({"query": "q: ", "retrieval": "r: "}, "retrieval", {}, ("q: ", "r: ")),
        ({"query": "q: ", "document": "d: "}, None, {"query_prompt": "", "document_prompt": "mine: "}, ("", "mine: ")),
    ],
)
def test_a_setting_comes_before_a_saved_prompt_and_that_before_the_default(saved, default_name, settings, expected):
    prompts = chosen_prompts({"query": "", "document": ""} | saved, default_name, EncoderSettings(**settings))
    assert (prompts["query"], prompts["document"]) == expected
