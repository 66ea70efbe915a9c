import signal
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.errors import LtrError
from ltr_assets.index.vectors.cache import CHUNK_TEXTS, VectorCache

MANY = [str(number) for number in range(3 * CHUNK_TEXTS + 5)]


def vectors_of(texts):
    return np.array([[zlib.crc32(ascii(text).encode()) % 10**6, len(text)] for text in texts], dtype=np.float32)


def encode(chunks):
    assert chunks
    return map(vectors_of, chunks)


def run_script(folder, body):
    start = (
        "import os, pathlib, resource, sys, numpy\n"
        "from ltr_assets.index.vectors.cache import VectorCache\n"
        "cache = VectorCache(pathlib.Path(sys.argv[1]), 'model')\n"
        f"texts = [str(number) for number in range({len(MANY)})]\n"
    )
    return subprocess.run([sys.executable, "-c", start + body, folder], capture_output=True, text=True)


@given(st.lists(st.lists(st.sampled_from(["", "a", "A", "a\0", "\ud800", "?", "東"]), max_size=9), max_size=4))
def test_rows_follow_the_texts_and_no_text_is_encoded_twice(calls):
    seen = set()
    with tempfile.TemporaryDirectory() as folder:
        for texts in calls:
            vectors, encoded = VectorCache(Path(folder), "model").vectors(texts, "query", encode)
            assert vectors.tolist() == vectors_of(texts).tolist()
            assert encoded == len(set(texts) - seen)
            seen.update(texts)


def test_encoders_and_kinds_do_not_share_vectors(tmp_path):
    asked = [("a", "query"), ("a", "document"), ("b", "query"), ("a", "query")]
    assert [VectorCache(tmp_path, name).vectors(["x"], kind, encode)[1] for name, kind in asked] == [1, 1, 1, 0]


def test_writers_may_overlap(tmp_path):
    orders = [MANY, MANY[::-1], MANY[::2], MANY]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda texts: VectorCache(tmp_path, "model").vectors(texts, "query", encode), orders))
    assert all(np.array_equal(found, vectors_of(texts)) for (found, _), texts in zip(results, orders, strict=True))
    assert VectorCache(tmp_path, "model").vectors(MANY, "query", encode)[1] == 0


def test_a_killed_run_keeps_its_finished_chunks(tmp_path):
    body = (
        "def encode(chunks):\n"
        "    yield from (numpy.ones((len(chunk), 2)) for chunk in chunks[:2])\n"
        "    os.kill(os.getpid(), 9)\n"
        "cache.vectors(texts, 'query', encode)"
    )
    assert run_script(tmp_path, body).returncode == -signal.SIGKILL
    assert VectorCache(tmp_path, "model").vectors(MANY, "query", encode)[1] == len(MANY) - 2 * CHUNK_TEXTS


def test_running_out_of_space_is_explained_and_keeps_whole_chunks(tmp_path):
    body = (
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1_400_000, 1_400_000))\n"
        "cache.vectors(texts, 'query', lambda chunks: (numpy.ones((len(chunk), 384)) for chunk in chunks))"
    )
    assert "Free some space" in run_script(tmp_path, body).stderr
    cache = VectorCache(tmp_path, "model")
    vectors, encoded = cache.vectors(MANY, "query", lambda chunks: (np.ones((len(chunk), 384)) for chunk in chunks))
    assert encoded == len(MANY) - CHUNK_TEXTS
    assert np.all(vectors == 1)


def test_a_damaged_file_is_named(tmp_path):
    cache = VectorCache(tmp_path, "model")
    cache.vectors(["a"], "query", encode)
    (file,) = tmp_path.glob("*.sqlite")
    file.write_bytes(b"x" * 5000)
    with pytest.raises(LtrError, match=file.name):
        cache.vectors(["a"], "query", encode)
