import numpy as np
import pandas as pd

from ltr_assets.catalogue.catalogue import Catalogue, index_words
from ltr_assets.catalogue.layout import Layout
from ltr_assets.config import Settings
from ltr_assets.index.vectors.search import VectorIndex
from ltr_assets.request import Request
from ltr_assets.retrieval.retriever import Retriever


def test_further_text_fields_share_a_fixed_number_of_candidates(tmp_path):
    """Each of 6 fields finds 10 documents that no other finds."""
    settings, rows = Settings().updated({"text": {"language": "english"}}), np.arange(60)
    fields = {f"note{field}": np.where(rows // 10 == field, "sofa", "lamp") for field in range(6)}
    documents = pd.DataFrame({"doc_id": [f"{59 - row:02}" for row in rows], "title": "rug", **fields})
    index_words(documents, Layout.fit(documents, settings.text), tmp_path / "words", settings.text)
    VectorIndex.build(np.ones((60, 1), np.float32), tmp_path / "vectors", settings.retrieval)
    catalogue, request = Catalogue(tmp_path / "words", tmp_path / "vectors"), Request("sofa", vector=np.ones(1))
    found = [len(Retriever(1, 10, False, full).candidates(request, catalogue, None)) for full in (None, 6, 3)]
    assert found == [60, 60, 30]
