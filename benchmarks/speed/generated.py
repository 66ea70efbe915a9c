"""Data of any size, shaped like travel: Zipf text, clustered vectors, and labels that can be learned."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

DOCUMENTS, QUERIES = 14_369, 1_430
"""At 1x. Seventy times that is a million documents and 100,000 queries."""
DIMENSION = 384

_VOCABULARY = 300_000
_SYLLABLES = [consonant + vowel for consonant in "bdfgkmnprtvz" for vowel in "aiou"]
_DOCUMENTS_A_TOPIC, _TOPICS_AN_AREA, _WORDS_A_TOPIC, _LONGEST = 40, 25, 12, 13


def write_collection(folder, times):
    rng, count, asked = np.random.default_rng(0), DOCUMENTS * times, QUERIES * times
    folder.mkdir(parents=True)
    topics = count // _DOCUMENTS_A_TOPIC
    topic, quality = rng.permutation(count) % topics, rng.normal(size=count)
    topic_words = _zipf(rng, (topics, _WORDS_A_TOPIC), offset=100)

    def words_about(rows):
        own = topic_words[topic[rows, None], rng.integers(_WORDS_A_TOPIC, size=(len(rows), _LONGEST))]
        return np.where(rng.random(own.shape) < 0.4, own, _zipf(rng, own.shape, offset=2))

    def counts(scale):
        return rng.poisson(scale * np.exp(0.6 * quality + rng.normal(0, 0.4, count)))

    everything = np.arange(count)
    words, links = words_about(everything), counts(0.3)
    documents = {
        "doc_id": everything.astype(str),
        "title": _texts(rng, words),
        "date": np.datetime64("2011-01-01") + rng.integers(1800, size=count),
        "authority": counts(6),
        "in_links": links,
        "duplicates_in": counts(0.1),
        "duplicates_out": rng.poisson(0.05, count),
        "favorites": counts(1),
        "answers": counts(2),
        "linking_titles": _texts(rng, words_about(everything)).where(links > 0),
    }
    pd.DataFrame(documents).to_parquet(folder / "documents.parquet")

    # A query is about one document, more often a good one, and sometimes links to the best of its topic too.
    appeal = np.exp(1.5 * quality)
    target = rng.choice(count, asked, p=appeal / appeal.sum())
    best_of_topic = pd.Series(quality).groupby(topic).idxmax().to_numpy()[topic[target]]
    query_words = np.where(rng.random((asked, _LONGEST)) < 0.05, words[target], words_about(target))
    ids = np.arange(asked).astype(str)
    pd.DataFrame({"query_id": ids, "query": _texts(rng, query_words)}).to_parquet(folder / "queries.parquet")
    main = pd.DataFrame({"query_id": ids, "doc_id": target.astype(str), "relevance": rng.integers(1, 3, asked)})
    further = main.assign(doc_id=best_of_topic.astype(str), relevance=1).sample(frac=0.3, random_state=0)
    pd.concat([main, further]).drop_duplicates(["query_id", "doc_id"]).to_parquet(
        folder / "judgments.parquet", index=False
    )

    vectors = clustered_vectors(rng, topic, topics)
    np.save(folder / "document_vectors.npy", vectors)
    np.save(folder / "query_vectors.npy", _unit(clustered_vectors(rng, topic[target], topics) + vectors[target] / 6))
    return folder


def clustered_vectors(rng, topic, topics):
    """Unit vectors round their topic's centre, with topics round their area's."""
    fixed = np.random.default_rng(2)
    areas = _noise(fixed, topics // _TOPICS_AN_AREA + 1)
    centres = areas[np.arange(topics) // _TOPICS_AN_AREA] + _noise(fixed, topics)
    vectors = np.empty((len(topic), DIMENSION), np.float32)
    for start in range(0, len(topic), 50_000):
        part = topic[start : start + 50_000]
        vectors[start : start + 50_000] = _unit(centres[part] + _noise(rng, len(part)))
    return vectors


def write_feature_table(folder, rows, columns=136, rows_a_query=120):
    """The shape of MSLR-WEB10K. Grades 0 to 4 follow from 30 of the columns, with interactions and noise."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    values = rng.standard_normal((columns, rows), np.float32)
    worth = np.linspace(0.5, 0.05, 20) @ values[:20] + (values[20:25] * values[25:30]).sum(axis=0) / 2
    worth += rng.normal(size=rows)
    values[::3] = np.exp(values[::3]).round()
    table = pd.DataFrame(values.T.round(4), columns=[f"feature_{number + 1}" for number in range(columns)])
    query = np.arange(rows) // rows_a_query
    labels = {
        "query_id": query.astype(str),
        "doc_id": np.arange(rows).astype(str),
        "relevance": np.digitize(worth, np.quantile(worth, [0.52, 0.84, 0.97, 0.99])),
        "split": np.array(["train"] * 3 + ["validation", "test"])[query % 5],
    }
    pd.concat([pd.DataFrame(labels), table], axis=1).to_parquet(folder / "features.parquet")
    return folder


def _zipf(rng, shape, offset):
    """Word numbers whose frequency falls as 1 / (rank + offset)."""
    return (offset * (1 + _VOCABULARY / offset) ** rng.random(shape) - offset).astype(int)


def _texts(rng, words):
    syllables, size = np.array(_SYLLABLES), len(_SYLLABLES)
    numbers = np.arange(_VOCABULARY + 1) * 7919 % size**4
    vocabulary = pc.binary_join_element_wise(*(syllables[numbers // size**place % size] for place in range(4)), "")
    lengths = rng.integers(4, _LONGEST + 1, len(words))
    used = vocabulary.take(words[np.arange(_LONGEST) < lengths[:, None]])
    return pc.binary_join(pa.ListArray.from_arrays(np.append(0, lengths.cumsum()), used), " ").to_pandas()


def _noise(rng, count):
    """As in real embeddings, a few directions hold most of the variance."""
    spread = 1 / np.sqrt(np.arange(DIMENSION, dtype=np.float32) + 8)
    return _unit(rng.standard_normal((count, DIMENSION), np.float32) * np.random.default_rng(1).permutation(spread))


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
