"""The prompts that an embedding model expects before a query and before a document."""

from collections.abc import Mapping

from ltr_assets.config.encoder import EncoderSettings

_SAVED_AS = {"query": ("query",), "document": ("document", "passage", "corpus")}


def chosen_prompts(saved: Mapping[str, str], default_name: str | None, settings: EncoderSettings) -> dict[str, str]:
    """The setting, else the prompt saved under one of the usual names, else the model's default prompt.

    sentence-transformers adds an empty `query` and `document` prompt to every model, so an empty one counts as absent.
    """
    given = {"query": settings.query_prompt, "document": settings.document_prompt}
    own = {
        kind: next(filter(None, map(saved.get, (*names, default_name or ""))), "") for kind, names in _SAVED_AS.items()
    }
    return own | {kind: prompt for kind, prompt in given.items() if prompt is not None}
