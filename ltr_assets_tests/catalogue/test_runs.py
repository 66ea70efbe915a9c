"""How a run's documents reach the catalogue, and the hybrid that is served from documents alone."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ltr_assets import Ranker, read_dataset, run
from ltr_assets.cli import ltr
from ltr_assets.errors import InputError
from ltr_assets.pipeline.baseline_only import UnlearnedBuild
from ltr_assets.pipeline.catalogue_update import catalogue_after, update_catalogue
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import UNLEARNED_NOTE, Bundle
from ltr_assets.store.catalogues import catalogue_of
from ltr_assets.store.datasets import open_dataset
from ltr_assets_tests.evaluation.shops import embedded
from ltr_assets_tests.operations import champion, mlflow_runs
from ltr_assets_tests.support import LENIENT, synthetic_tables, write_dataset

ALONE = {"baseline_only": True}
VECTOR = [1, 0, 0]


class Shop:
    """Eight documents with supplied vectors. `export` is a run's work on the catalogue, and gives that run's ranker."""

    def __init__(self, folder):
        self.folder = folder
        rows = [{"title": f"Sofa {n}", "brand": "Acme", "price": n, "vector": f"[1, {n}, 0]"} for n in range(8)]
        self.documents = pd.DataFrame(rows, pd.Index(list("abcdefgh"), name="doc_id"))
        self.first = self.export()

    def export(self, saved_at=None, **settings):
        write_dataset(self.folder, documents=self.documents.reset_index())
        os.utime(self.folder / "documents.csv", (saved_at or time.time(),) * 2)
        dataset = open_dataset(self.folder)
        build = UnlearnedBuild(dataset, dataset.settings(ALONE | settings))
        self.update = update_catalogue(build, Bundle.open(build.folder(lambdamart_model)))
        return Ranker(build.folder(lambdamart_model), catalogue_of(dataset))


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")


def served(ranker, *fields, **request):
    ranker.refresh()
    results = ranker.rank_query("sofa", k=99, vector=VECTOR, fields=fields, **request)
    return {result.doc_id: tuple(result.fields.values()) for result in results}


def test_an_old_model_serves_the_new_documents(shop):
    shop.documents = shop.documents.drop("a").assign(colour="red")
    shop.documents.loc["b", ["price", "vector"]] = 99, "[0, 0, 1]"
    shop.documents.loc["z"] = "Lamp", "Zenith", 5, "[0, 1, 0]", "blue"
    newer = shop.export()
    columns = ("title", "brand", "price", "colour")
    assert served(shop.first, *columns) == served(newer, *columns) and "a" not in served(shop.first)
    assert served(shop.first, "price", filter={"colour": "blue", "brand": "Zenith"}) == {"z": (5,)}
    assert shop.first.rank_query("lamp", vector=[0, 1, 0])[0].doc_id == "z"
    assert shop.first.rank_query("", vector=[0, 0, 1])[0].doc_id == "b"


def test_an_old_model_keeps_the_columns_and_vectors_that_it_can_read(shop):
    before = shop.first.explain("sofa", list("abc"), vector=VECTOR, fields=["price", "brand"])
    shop.documents = shop.documents.drop(columns="brand").assign(price="on request", vector="[1, 2]")
    shop.documents.loc["z"] = "Lamp", "on request", "[2, 1]"
    shop.export()
    assert served(shop.first, "price", "brand")["z"] == (None, None)
    assert shop.first.explain("sofa", list("abc"), vector=VECTOR, fields=["price", "brand"]) == before


def test_a_file_that_lost_a_quarter_of_its_rows_changes_nothing(shop):
    before = served(shop.first, "price")
    shop.documents = shop.documents.head(6).assign(price=0)
    promoted = shop.export()
    assert shop.update.outcome == "held back" and "went from 8 to 6" in shop.update.warnings[0]
    assert served(shop.first, "price") == served(promoted, "price") == before
    shop.export(retraining={"max_row_change": 1})
    assert served(shop.first, "price") == dict.fromkeys("abcdef", (0,))


def test_the_later_change_wins_column_by_column(shop):
    new = {"title": "Mine", "price": 100, "vector": VECTOR}
    shop.first.put_documents([{"doc_id": doc_id, "price": 100} for doc_id in "abcd"])
    shop.first.put_documents([{"doc_id": "x", **new}, {"doc_id": "y", **new}])
    shop.first.delete_documents(["e"])
    saved_at = time.time()
    shop.first.put_documents([{"doc_id": "c", "price": 200}])
    shop.documents.loc["a", "title"] = "Renamed"
    shop.documents.loc[["b", "c", "e"], "price"] = 50
    shop.documents.loc["y"] = "Theirs", "Acme", None, "[1, 1, 1]"
    shop.documents = shop.documents.drop("d")
    expected = {"a": ("Renamed", 100), "b": ("Sofa 1", 50), "c": ("Sofa 2", 200), "x": ("Mine", 100)}
    for ranker in (shop.export(saved_at), shop.first):
        assert served(ranker, "title", "price", filter={"id": list("abcdexy")}) == expected | {"y": ("Theirs", 100)}

    listed, shop.documents = shop.documents, shop.documents.drop("e")
    shop.export()
    shop.documents = listed
    assert "e" in served(shop.export())


def test_the_unlearned_model_is_the_even_hybrid(shop):
    explained, baseline = (rank("sofa 3", vector=VECTOR) for rank in (shop.first.explain, shop.first.rank_baseline))
    assert [r.doc_id for r in explained] == [r.doc_id for r in baseline] and not shop.first.bundle.is_learned
    assert [r.score for r in explained] == pytest.approx([r.score for r in baseline], abs=1e-6)
    assert {r.doc_id: r.score for r in explained}["a"] == pytest.approx(0.5 * 0 + 0.5 * 1)


def test_the_live_model_is_judged_on_the_documents_that_it_would_serve(shop):
    shop.documents.loc["z"] = "Lamp", "Zenith", 5, "[0, 1, 0]"
    write_dataset(shop.folder, documents=shop.documents.reset_index())
    dataset, live = open_dataset(shop.folder), shop.first.bundle.folder
    build = UnlearnedBuild(dataset, dataset.settings(ALONE))
    with catalogue_after(build, Bundle.open(build.folder(lambdamart_model)), live) as store:
        assert "z" in served(Ranker(live, store)) and "z" not in served(shop.first)


def test_a_lone_file_of_documents_points_to_the_option(shop):
    with pytest.raises(InputError, match="--baseline-only"):
        read_dataset(shop.folder)


@pytest.mark.slow
def test_from_documents_alone_to_a_learned_model(tmp_path):
    tables = synthetic_tables(60)
    documents = tables.pop("documents")
    folder = write_dataset(tmp_path / "shop", documents=documents)
    np.save(folder / "document_vectors", embedded(documents["title"]))
    with pytest.raises(InputError, match="--baseline-only"):
        run(folder)

    done = CliRunner().invoke(ltr, ["run", str(folder), "--baseline-only"], catch_exceptions=False)
    assert done.exit_code == 0 and "Unlearned" in done.stdout
    first = run(folder, ALONE)
    assert (first["status"], first["unlearned"], first["gain"]) == ("unchanged", UNLEARNED_NOTE, None)
    assert UNLEARNED_NOTE in Path(first["paths"]["report"]).read_text()
    assert "unlearned" in CliRunner().invoke(ltr, ["models", "shop"], catch_exceptions=False).stdout
    assert mlflow_runs("shop")[-1].data.tags["unlearned"] == UNLEARNED_NOTE in champion("shop").description
    ranker = Ranker.load("shop")
    ranker.put_documents([{"doc_id": "mine", "title": "Zorblax", "vector": embedded(["Zorblax"])[0]}])

    write_dataset(folder, **tables)
    np.save(folder / "query_vectors", embedded(tables["queries"]["query"]))
    learned = run(folder, LENIENT)
    assert (learned["status"], learned["drift"], "unlearned" in learned) == ("promoted", [], False)

    documents.loc[0, "title"] = "Renamed"
    write_dataset(folder, documents=documents)
    again = run(folder, ALONE)
    assert again["status"] == "rejected" and again["paths"]["live_model"] == learned["paths"]["live_model"]
    assert len(json.loads(CliRunner().invoke(ltr, ["models", "shop", "--json"]).stdout)["versions"]) == 2
    found = Ranker.load("shop").documents([documents["doc_id"][0], "mine"])
    assert [document["title"] for document in found.values()] == ["Renamed", "Zorblax"]
