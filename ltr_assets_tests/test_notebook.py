import nbformat
import pytest
from nbclient import NotebookClient

import ltr_assets
from ltr_assets_tests.conftest import REPOSITORY

NOTEBOOK = REPOSITORY / "notebooks" / "exploration.ipynb"


def test_the_notebook_runs_and_agrees_with_the_report(home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit the notebook without its outputs"
    smaller = 'SETTINGS = {"synthetic": {"queries": 100}}'
    agrees = """
test_scores = pd.read_parquet(outcome["paths"]["test_scores"])
assert abs(ltr.ndcg(test_scores, judgments_of("test"), score="model") - outcome["model_ndcg"]) < 1e-9
assert len(data.queries) == 100 and len(results) == 5
"""
    notebook.cells.insert(2, nbformat.v4.new_code_cell(smaller))
    notebook.cells.append(nbformat.v4.new_code_cell(agrees))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(home)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3


@pytest.mark.parametrize("name", ltr_assets._PUBLIC)
def test_each_public_name_resolves(name):
    assert getattr(ltr_assets, name).__name__ == name
    assert name in dir(ltr_assets)
