"""Preparing the thorough recipe's two models: the second encoder, and the cross-encoder with the first model."""

from dataclasses import replace
from pathlib import Path

from ltr_assets.catalogue.layout import main_field
from ltr_assets.config import Settings
from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.config.recipes import CROSS_ENCODER, cross_encoder_of, second_encoder_of
from ltr_assets.config.references import located_model
from ltr_assets.features.cross_encoder import FIRST_MODEL_FILE
from ltr_assets.features.featurizer import FeaturePlan
from ltr_assets.features.second_encoder import MODEL_FOLDER, VECTORS_FOLDER
from ltr_assets.index.encoder.cross_encoder import prepare_cross_encoder
from ltr_assets.index.encoder.embedding import prepare_encoder
from ltr_assets.index.vectors.by_text import VectorsByText
from ltr_assets.index.words.folding import without_markup
from ltr_assets.learners import Rows, TrainingData
from ltr_assets.learners.id_rule import with_id_rule
from ltr_assets.learners.trees import TreeModel
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.data import corpus_of, raw_corpus, relevance_of, without_text
from ltr_assets.pipeline.encoding import encode
from ltr_assets.pipeline.leaks import leaks_in
from ltr_assets.pipeline.retrieval import candidates
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.retrieval.hybrid import group_sizes
from ltr_assets.store.fingerprints import model_fingerprint


class SecondEmbeddings(Result):
    model: str
    newly_encoded: int


def _second_encoder(build: Build) -> object:
    chosen = second_encoder_of(build.settings)
    return chosen and (chosen.model_dump(), model_fingerprint(build.dataset, chosen.model))


def _without_second_encoder(build: Build) -> str | None:
    return without_text(build) or (None if second_encoder_of(build.settings) else 'only recipe = "thorough" has one')


@stage(
    raw_corpus.only(lambda build: build.result(raw_corpus).documents_digest),
    inputs=_second_encoder,
    skip=_without_second_encoder,
)
def second_embeddings(build: Build, folder: Path) -> SecondEmbeddings:
    """The second encoder, with its vector for each document. They come from the same cache as the first encoder's."""
    chosen, documents = second_encoder_of(build.settings), corpus_of(build).documents
    assert chosen is not None
    prepare_encoder(_located(build, chosen), folder / MODEL_FOLDER)
    texts = list(map(without_markup, main_field(documents).texts(documents)))
    vectors, encoded = encode(build, folder / MODEL_FOLDER, texts, "document")
    VectorsByText.save(folder / VECTORS_FOLDER, texts, vectors)
    return SecondEmbeddings(model=chosen.model, newly_encoded=encoded)


def second_stage_of(build: Build) -> EncoderSettings | None:
    return None if without_text(build) else cross_encoder_of(build.settings)


def with_second_stage(build: Build, plan: FeaturePlan, folder: Path) -> FeaturePlan:
    """Add the cross-encoder to the plan that is saved in `folder`, with a first model that picks its candidates.

    That model is linear, and so ranks its own training queries hardly better than new ones. Trees would bring a
    training query's relevant documents to the top, and the second stage would learn to trust the top too much.
    """
    if not (chosen := second_stage_of(build)):
        return plan
    source, features = source_of(build), build.settings.features
    prepare_cross_encoder(_located(build, chosen), folder / CROSS_ENCODER)
    families = source.feature_families(folder)
    table = source.features(build.folder(candidates), folder, "train", list(families))
    table.insert(2, "relevance", relevance_of(build, table, "train"))
    left_out, _ = leaks_in(build, table, families)
    names = [name for name in families if name not in left_out]
    rows = Rows.from_table(table, names, group_sizes(table), build.settings.labels.gain)
    from ltr_assets.learners.linear import fit as fit_linear  # SciPy's optimizer would slow Dagster's loading

    first = with_id_rule(fit_linear(TrainingData.of(names, rows, rows), Settings()).model, names)
    assert isinstance(first, TreeModel)
    (folder / CROSS_ENCODER / FIRST_MODEL_FILE).write_bytes(first.text.encode())
    depth, characters = features.cross_encoder_depth, features.cross_encoder_characters
    return replace(plan, cross_encoder_depth=depth, cross_encoder_characters=characters)


def _located(build: Build, chosen: EncoderSettings) -> EncoderSettings:
    return chosen.model_copy(update={"model": located_model(chosen.model, build.dataset.settings_folder)})
