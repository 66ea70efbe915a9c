"""Settings for turning text into vectors."""

from typing import Literal

from pydantic import Field

from ltr_assets.config.section import Section


class EncoderSettings(Section):
    """The embedding model."""

    model: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """Any sentence-transformers model, by name or folder."""
    query_prompt: str | None = None
    """Text put before each query, such as e5's `query: `. By default the prompt saved with the model."""
    document_prompt: str | None = None
    """Text put before each document, such as e5's `passage: `. By default the prompt saved with the model."""
    engine: Literal["auto", "onnx", "sentence-transformers"] = "auto"
    """`auto` takes ONNX Runtime on a CPU, and sentence-transformers on a GPU or where the export fails."""
    precision: Literal["int8", "fp32"] = "int8"
    """Arithmetic of the ONNX encoder. A model that `int8` would distort is kept in `fp32`."""
