import datetime
import filecmp
import functools
import http.server
import threading

import pytest

from ltr_assets.config import Settings
from ltr_assets.errors import InputError, LtrError
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.remote import fetch_dataset
from ltr_assets.sources.stackexchange import import_dump
from ltr_assets_tests.sources.conftest import rows

CUTOFF = datetime.datetime(2016, 1, 1)
DUMP = {
    "Posts.xml": """<posts>
      <row Id="1" PostTypeId="1" CreationDate="2015-01-01T00:00:00.000" Title="Visa &amp; passport" Score="99"/>
      <row Id="2" PostTypeId="1" CreationDate="2015-02-01T00:00:00.000" Title="NA"/>
      <row Id="3" PostTypeId="2" CreationDate="2015-03-01T00:00:00.000" ParentId="1"/>
      <row Id="4" PostTypeId="2" CreationDate="2016-03-01T00:00:00.000" ParentId="1"/>
      <row Id="5" PostTypeId="1" CreationDate="2016-04-01T00:00:00.000" Title="Need a visa?"/></posts>""",
    "Votes.xml": """<votes><row PostId="1" VoteTypeId="2" CreationDate="2015-05-01T00:00:00.000"/>
      <row PostId="1" VoteTypeId="2" CreationDate="2016-05-01T00:00:00.000"/></votes>""",
    "PostLinks.xml": """<links><row PostId="2" RelatedPostId="1" LinkTypeId="1" CreationDate="2015-02-02T00:00:00"/>
      <row PostId="1" RelatedPostId="2" LinkTypeId="1" CreationDate="2016-02-02T00:00:00"/>
      <row PostId="5" RelatedPostId="1" LinkTypeId="1" CreationDate="2016-04-02T00:00:00"/>
      <row PostId="5" RelatedPostId="1" LinkTypeId="3" CreationDate="2016-04-03T00:00:00"/></links>""",
}


@pytest.fixture
def serve(monkeypatch):
    servers = []

    def start(folder):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        servers.append(server := http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("LTR_TRAVEL_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_travel_is_downloaded_once_and_reproduced(real_data, serve, home, tmp_path):
    serve(real_data / "stackexchange/travel_csv")
    folder = fetch_dataset("travel", home)
    for name in ("documents.csv", "queries.csv", "judgments.csv"):
        assert filecmp.cmp(folder / name, real_data / "travel" / name, shallow=False)
    serve(tmp_path)
    assert fetch_dataset("travel", home) == folder


@pytest.mark.parametrize(("served", "expected"), [({"Posts.csv.gz": "other"}, "checksum"), ({}, "404")])
def test_a_failed_download_leaves_nothing(files, serve, home, served, expected):
    serve(files.write(served))
    with pytest.raises(LtrError, match=expected):
        fetch_dataset("travel", home)
    assert not list(home.iterdir())


def test_other_names_are_not_fetched(home):
    assert fetch_dataset("shop", home) is None


def test_ir_datasets(files, home, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(home / "cache"))
    ir_datasets = pytest.importorskip("ir_datasets")
    folder = files.write({"d.tsv": "007\tred sofa\n7\tlamp\n", "q.tsv": "1\tsofa\n", "r.txt": "1 0 007 2\n"})
    paths = (str(folder / name) for name in ("d.tsv", "q.tsv", "r.txt"))
    ir_datasets.registry.register("local-shop/test", ir_datasets.create_dataset(*paths))
    corpus = read_corpus(fetch_dataset("ir_datasets:local-shop/test", home), Settings())
    assert rows(corpus.documents) == [("007", "red sofa"), ("7", "lamp")]
    assert rows(corpus.judgments) == [("1", "007", 2)]
    with pytest.raises(InputError, match="has no 'absent'"):
        fetch_dataset("ir_datasets:absent", home)


def test_documents_know_nothing_after_the_cutoff(files, tmp_path):
    import_dump(files.write(DUMP), CUTOFF, tmp_path / "site")
    assert (tmp_path / "site/documents.csv").read_text().splitlines()[1:] == [
        "1,Visa & passport,2015-01-01,1,1,0,0,0,1,NA",
        "2,NA,2015-02-01,0,0,0,0,0,0,",
    ]
    assert rows(read_corpus(tmp_path / "site", Settings()).judgments) == [("5", "1", 2)]


def test_import_refusals(files, tmp_path):
    for dump, cutoff, target, expected in (
        (DUMP, CUTOFF, files.write({"mine.txt": "x"}), "already exists"),
        (DUMP, datetime.datetime(2020, 1, 1), tmp_path / "new", "2015-01-01 to 2016-04-01"),
        (DUMP | {"Votes.xml": None}, CUTOFF, tmp_path / "new", "no Votes.xml"),
        (DUMP | {"Posts.xml": DUMP["Posts.xml"][:200]}, CUTOFF, tmp_path / "new", "line 3"),
    ):
        with pytest.raises(InputError, match=expected):
            import_dump(files.write(dump), cutoff, target)
    assert not (tmp_path / "new").exists()


def test_the_official_xml(real_data, tmp_path):
    counts = import_dump(real_data / "stackexchange/bicycles_meta_xml", datetime.datetime(2014, 1, 1), tmp_path / "b")
    corpus = read_corpus(tmp_path / "b", Settings())
    assert len(corpus.judgments) == counts["judgments"] > 0
    assert corpus.documents["date"].max() < datetime.datetime(2014, 1, 1) <= corpus.queries["date"].min()
