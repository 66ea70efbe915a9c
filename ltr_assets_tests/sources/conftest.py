import itertools

import pytest

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.sources.corpus import read_corpus

SHOP = {
    "documents.csv": "doc_id,title,date,authority\n"
    "d1,red sofa,2024-01-31,0.5\nd2,blue lamp,2024-02-01,1.25\nd3,rug,,\n",
    "queries.csv": "query_id,query\nq1,sofa\nq2,lamp\nq3,rug\n",
    "judgments.csv": "query_id,doc_id,relevance\nq1,d1,2\nq1,d2,0\nq2,d2,1.5\nq3,d3,1\n",
}


class Files:
    """Small data sets written from text. `shop` is a valid one with some files replaced, or removed by None."""

    def __init__(self, root):
        self._folders = (root / f"set{number}" for number in itertools.count())

    def write(self, files):
        folder = next(self._folders)
        folder.mkdir()
        for name, content in files.items():
            if content is not None:
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    def read(self, files, **settings):
        return read_corpus(self.write(files), Settings().updated(settings))

    def shop(self, changes=None, **settings):
        return self.read(SHOP | (changes or {}), **settings)

    def refusal(self, files, **settings):
        with pytest.raises(InputError) as error:
            self.read(files, **settings)
        return str(error.value)

    def shop_refusal(self, changes, **settings):
        return self.refusal(SHOP | changes, **settings)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def messages(corpus):
    return "\n".join(finding.message for finding in corpus.findings)


def rows(table):
    return list(table.itertuples(index=False, name=None))
