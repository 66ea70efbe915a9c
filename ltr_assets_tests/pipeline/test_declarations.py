"""A stage's declaration gives its edges and its versions, so the declaration has to be true."""

import pkgutil
from collections import defaultdict
from importlib import import_module, metadata

import numpy as np
import pytest

from ltr_assets import pipeline
from ltr_assets.config import Settings
from ltr_assets.config.section import Section
from ltr_assets.pipeline.evaluation import evaluation_report
from ltr_assets.pipeline.graph import STAGES
from ltr_assets.pipeline.stage import Build, Stage
from ltr_assets.store import code_versions
from ltr_assets.store.datasets import open_dataset
from ltr_assets.store.fingerprints import code_fingerprint
from ltr_assets_tests.evaluation.shops import embedded
from ltr_assets_tests.operations import small_dataset
from ltr_assets_tests.support import synthetic_tables, write_dataset


class Traced(Build):
    """Notes the stages and the settings that each stage reads while it is made, and the keys that go into its own."""

    def __init__(self, dataset):
        super().__init__(dataset, dataset.settings())
        self.stages, self.setting_names, self.keyed = defaultdict(set), defaultdict(set), defaultdict(set)
        self.making, self.keying = None, None

    def folder(self, stage):
        self.stages[self.making].add(stage)
        making, self.making = self.making, None
        try:
            return super().folder(stage)
        finally:
            self.making = making

    def key(self, stage):
        self.keyed[self.keying].add(stage)
        keying, self.keying = self.keying, stage
        try:
            return super().key(stage)
        finally:
            self.keying = keying

    def _make(self, stage, folder):
        self._loaded.clear()  # or a stage would read from memory, unseen
        self.making, self.keying = stage, None
        super()._make(stage, folder)

    def in_key_of(self, stage):
        return {stage}.union(*map(self.in_key_of, self.keyed[stage] & set(stage.needs)))


def with_vectors(folder):
    tables = synthetic_tables(40)
    write_dataset(folder, **tables | {"candidates": None})
    np.save(folder / "document_vectors", embedded(tables["documents"]["title"]))
    np.save(folder / "query_vectors", embedded(tables["queries"]["query"]))
    return folder


@pytest.mark.parametrize("write", [with_vectors, small_dataset])
def test_a_stage_reads_only_what_it_declares(tmp_path, monkeypatch, write):
    build = Traced(open_dataset(write(tmp_path / "shop")))
    tables = {id(value): f"{name}." for name, value in build.settings if isinstance(value, Section)}
    tables[id(build.settings)] = ""

    def read(section, name):
        value = object.__getattribute__(section, name)
        if id(section) in tables and name in type(section).model_fields and not isinstance(value, Section):
            build.setting_names[build.making].add(tables[id(section)] + name)
        return value

    monkeypatch.setattr(Section, "__getattribute__", read, raising=False)
    build.folder(evaluation_report)

    for stage in STAGES:
        covered = build.in_key_of(stage)
        undeclared = build.stages[stage] - covered.union(*(one.needs for one in covered))
        assert not [one.name for one in undeclared], f"{stage.name} must have these among its needs"
        declared = {"cluster", *(name for one in covered for name in one.settings)}  # a cluster changes no result
        declared = declared.union(*(settings_read_by(one.skip, build) for one in covered))
        unlisted = {name for name in build.setting_names[stage] if not {name, name.partition(".")[0]} & declared}
        assert not unlisted, f"{stage.name} must have these among its settings"


def settings_read_by(function, build):
    """A stage's reason to skip is a part of its key, so the settings that decide it need not be named."""
    build.making = function
    function(build)
    return build.setting_names[function]


def test_every_declared_stage_is_in_the_graph_after_its_needs():
    modules = [import_module(found.name) for found in pkgutil.walk_packages(pipeline.__path__, "ltr_assets.pipeline.")]
    assert {value for module in modules for value in vars(module).values() if isinstance(value, Stage)} == set(STAGES)
    assert all(STAGES.index(need) < STAGES.index(stage) for stage in STAGES for need in stage.needs)
    assert {name.partition(".")[0] for stage in STAGES for name in stage.settings} <= set(Settings.model_fields)


@pytest.fixture
def affected_by(monkeypatch):
    """Pretends that a file was edited or a library upgraded, and gives the stages whose code version changes."""

    checksum, version = code_versions._checksum, code_versions._library_version

    def versions(changed):
        code_versions.code_version.cache_clear()
        monkeypatch.setattr(code_versions, "_checksum", lambda path: (checksum(path), path.match(changed)))
        monkeypatch.setattr(code_versions, "_library_version", lambda name: (version(name), name == changed))
        return {stage.name: stage.code_version for stage in STAGES} | {"the whole run": code_fingerprint()}

    before = versions("nothing")
    yield lambda changed: {name for name, after in versions(changed).items() if after != before[name]}
    code_versions.code_version.cache_clear()


def test_a_code_version_follows_the_code_and_the_libraries_that_its_stage_reaches(affected_by):
    assert affected_by("report/templates/*.css") == {"evaluation_report", "the whole run"}
    assert not affected_by("serving/page/*") and not affected_by("cli/*.py") and not affected_by("mlflow")
    for changed in ("learners/listwise.py", "lightgbm"):  # the first is imported by its name, the second in a function
        stages = affected_by(changed)
        assert {"lambdamart_model", "evaluation_report", "the whole run"} <= stages
        assert not {"raw_corpus", "embeddings"} & stages
    assert "encoder" in affected_by("onnxruntime") and "lexical_index" in affected_by("Stemmer")


def test_a_library_is_found_whatever_its_import_name():
    libraries = code_versions.libraries_of("ltr_assets.pipeline.graph")
    assert libraries["Stemmer"] == metadata.version("PyStemmer") and libraries["numpy"] == np.__version__
    assert code_versions._library_version("dateutil") == metadata.version("python-dateutil")
    assert code_versions._library_version("not_installed") is None
