"""The graph under `baseline_only`: the documents are indexed, and the hybrid is sealed as a bundle with no training."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from ltr_assets.errors import InputError
from ltr_assets.features.featurizer import FeaturePlan
from ltr_assets.features.ids import ids
from ltr_assets.features.scaled import scaled_scores
from ltr_assets.files import write_json
from ltr_assets.learners.weighted_sum import WeightedSum
from ltr_assets.pipeline.data import corpus_of, raw_corpus, without_text
from ltr_assets.pipeline.encoding import loaded_encoder
from ltr_assets.pipeline.evaluation import SUMMARY
from ltr_assets.pipeline.indexes import document_vectors, encoder, language_warnings, lexical_index
from ltr_assets.pipeline.stage import Build, Made, Result, Stage
from ltr_assets.pipeline.training import IN_MANIFEST
from ltr_assets.ranker.bundle import TRAINED_QUERIES, UNLEARNED_NOTE, Bundle
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.report.content import REPORT_JSON
from ltr_assets.report.page import render_page
from ltr_assets.retrieval.hybrid import Baseline
from ltr_assets.retrieval.retriever import Retriever
from ltr_assets.schema import ID_BONUS, ID_MATCH
from ltr_assets.store.runs import REPORT

LEARNER = "unlearned"
_HYBRID = Baseline("hybrid", {"bm25": 0.5, "cosine": 0.5}, wide=False)
_INDEXING = {raw_corpus, *document_vectors.upstream, document_vectors, *lexical_index.upstream, lexical_index}
_UNMEASURED = ("baseline_ndcg", "model_ndcg", "gain", "gain_interval", "ceiling_ndcg", "candidate_recall")


class UnlearnedModel(Result):
    learner: str = LEARNER
    unlearned: str = UNLEARNED_NOTE
    bundle_id: str


class UnlearnedReport(Result):
    unlearned: str = UNLEARNED_NOTE


class UnlearnedBuild(Build):
    """Indexes as any build does, has its own model and report, and skips every stage that needs queries or labels."""

    def key(self, stage: Stage) -> str:
        return super().key(_stand_in(stage))

    def folder(self, stage: Stage) -> Path:
        return super().folder(_stand_in(stage))

    def result(self, stage: Stage[Made]) -> Made:
        return super().result(_stand_in(stage))


def lambdamart_model(build: Build, folder: Path) -> UnlearnedModel:
    """Takes the place of the stage of this name."""
    if without_text(build):
        raise InputError("baseline_only needs documents with text, and this data set is a ready feature table.")
    settings, notes = build.settings, corpus_of(build).notes
    weights = dict.fromkeys(_HYBRID.weights, 0.0) | {f"scaled_{name}": w for name, w in _HYBRID.weights.items()}
    weights[ID_MATCH] = ID_BONUS
    WeightedSum(list(weights.values())).save(folder)
    FeaturePlan([scaled_scores.__name__, ids.__name__]).save(folder / "features")
    write_json(folder / TRAINED_QUERIES, [])
    stages = {"catalogue/words": lexical_index, "catalogue/vectors": document_vectors, "encoder": encoder}
    about = {
        "dataset": build.dataset.name,
        "kind": "text",
        "synthetic": bool(notes.get("synthetic")),
        "learner": LEARNER,
        "unlearned": UNLEARNED_NOTE,
        "features": dict.fromkeys(weights, scaled_scores.__name__) | {ID_MATCH: ids.__name__},
        "columns": {name: name for name in weights},
        "conventions": notes.get("conventions", {}),
        "baseline": asdict(_HYBRID),
        "retriever": asdict(Retriever(settings.retrieval.depth, extra_depth=0, hides_future=False)),
        "settings": settings.model_dump(include={"text", "encoder", "retrieval"}) | {"data": _cell_settings(build)},
    }
    parts = {name: build.folder(stage) for name, stage in stages.items() if not stage.skip(build)}
    return UnlearnedModel(bundle_id=Bundle.seal(folder, parts, about).id)


def evaluation_report(build: Build, folder: Path) -> UnlearnedReport:
    """Takes the place of the stage of this name. It checks that the bundle ranks, and measures nothing."""
    ranker, corpus = BundleRanker(build.folders[lambdamart_model.__name__]), corpus_of(build)
    ranker.warm_up()
    figures: dict[str, Any] = dict.fromkeys((*_UNMEASURED, "cross_validation")) | {
        "unlearned": UNLEARNED_NOTE,
        "test_queries": 0,
        "encoder": "supplied vectors" if encoder.skip(build) else loaded_encoder(build.folder(encoder)).engine,
        "warnings": [finding.message for finding in corpus.findings] + language_warnings(build),
    }
    summary = {
        "dataset": build.dataset.name,
        "bundle_id": ranker.bundle.id,
        "unlearned": UNLEARNED_NOTE,
        "figures": figures,
        "verdict": {"passed": True, "message": UNLEARNED_NOTE, "failures": {}},
    }
    content = {"kind": "unlearned", "summary": summary, "documents": len(corpus.documents), "formula": _HYBRID.formula}
    write_json(folder / SUMMARY, summary)
    write_json(folder / REPORT_JSON, content)
    (folder / REPORT).write_text(render_page(content), encoding="utf-8")
    return UnlearnedReport()


def _cell_settings(build: Build) -> dict[str, Any]:
    return build.settings.model_dump(include=IN_MANIFEST)["data"]


_MAKERS: dict[str, Callable[[Build, Path], Any]] = {f.__name__: f for f in (lambdamart_model, evaluation_report)}


@cache
def _stand_in(stage: Stage) -> Stage:
    """The stage as this build runs it. It keeps its name and its needs, so that Dagster's graph stays true."""
    if stage in _INDEXING or stage.skip in (_never, _no_labels):
        return stage

    def inputs(build: Build) -> Any:
        return LEARNER, [build.key(need) for need in stage.needs], build.settings.retrieval, _cell_settings(build)

    make = _MAKERS.get(stage.name)
    return replace(stage, make=make or stage.make, inputs=inputs, skip=_never if make else _no_labels)


def _never(_: Build) -> None:
    return None


def _no_labels(_: Build) -> str:
    return "baseline_only reads no queries or labels"
