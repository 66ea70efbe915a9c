"""What the gate measures besides the headline: other kinds of search, flattery, and the earlier models."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.evaluation import rules
from ltr_assets.evaluation.comparison import HEADLINE
from ltr_assets.evaluation.flattery import against_random_order, among_judged, by_frequency
from ltr_assets.evaluation.live_model import against_live
from ltr_assets.evaluation.overlap import copied_queries
from ltr_assets.evaluation.searches import must_pass_searches, recurring_searches, title_searches
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.candidate_sources.text import TextCandidates
from ltr_assets.pipeline.catalogue_update import catalogue_after
from ltr_assets.pipeline.data import corpus_of, judgments_of, split_queries, without_text
from ltr_assets.pipeline.retrieval import signals, tuned_baseline
from ltr_assets.pipeline.shared_ranking import each_on_cores, open_with_cache
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import MANIFEST
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.retrieval.hybrid import group_sizes
from ltr_assets.schema import PAIR, among
from ltr_assets.store.best_version import best_version
from ltr_assets.store.live import read_models

_MOST_QUERIES_AGAINST_CHANCE = 2000


def safeguards(
    build: Build, ranker: BundleRanker, test: pd.DataFrame, judgments: pd.DataFrame, per_query: pd.DataFrame
) -> dict[str, Any]:
    """Entries for the evaluation's summary. `test` has both rankers' scores."""
    corpus, settings = corpus_of(build), build.settings
    return _other_searches(build, ranker) | {
        "must_pass": must_pass_searches(ranker, corpus, partial(source_of(build).requests, ranker)),
        "judged_only": among_judged(test, judgments, settings),
        "weighted": by_frequency(per_query, corpus.queries, settings),
        # A log's results were chosen by an engine, and text may tell little among them. Its yardstick is past clicks.
        "random_order": None if "clicks" in corpus.notes else _against_chance(build, test, judgments),
    }


def without_copies(build: Build) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The test judgments that the gate counts, and the summary's entry on the copies of training queries.

    If all are copies they stay, so that there is something to report, and the gate fails.
    """
    judgments, copies = judgments_of(build, "test"), copied_queries(corpus_of(build), split_queries(build))
    kept = judgments[~among(judgments["query_id"], copies)]
    return judgments if kept.empty else kept, {"count": len(copies), "all": kept.empty and len(copies) > 0}


def best_earlier(build: Build) -> tuple[int, Path] | None:
    """The best version and its bundle, unless it is the live one or this build's own, or was pruned."""
    models = read_models(build.dataset)
    if (best := best_version(models)) is None or best.number == models.live:
        return None
    folder = build.dataset.state / best.bundle
    is_other = folder.name != build.key(lambdamart_model) and (folder / MANIFEST).is_file()
    return (best.number, folder) if is_other else None


def against_earlier(
    build: Build, folder: Path, ranker: BundleRanker, per_query: pd.DataFrame, summary: dict[str, Any]
) -> dict[str, Any]:
    """The new model against the bundle in `folder`. If that one is ahead but harms searchers, `harm` says how."""
    ndcg, scored_by = per_query[f"model_{HEADLINE}"], source_of(build).scored_by
    with catalogue_after(build, ranker.bundle, folder) as store:
        open_earlier = partial(open_with_cache, folder, store)
        found = against_live(open_earlier, ranker.bundle, corpus_of(build), ndcg, scored_by, build.settings)
        result = found["comparison"]
        if result and result["model"] < result["baseline"] and not _harm(summary, build):
            try:
                return found | {"harm": _harm(_other_searches(build, open_earlier()), build)}
            except InputError:  # it ranked the test queries, but lacks something that these need
                return found
    return found


def better_version(summary: dict[str, Any], live: int | None) -> int | None:
    """The sound earlier version that is furthest ahead of the new model, if any is."""
    earlier = {live: summary["live"], summary["best"].get("version"): summary["best"]}
    compared = {
        number: one["comparison"] for number, one in earlier.items() if one["comparison"] and not one.get("harm")
    }
    leads = {number: result["baseline"] - result["model"] for number, result in compared.items()}
    return max((number for number in leads if leads[number] > 0), key=leads.__getitem__, default=None)


def _other_searches(build: Build, ranker: BundleRanker) -> dict[str, Any]:
    if without_text(build):
        return {"titles": None, "recurring": None}
    corpus, source = corpus_of(build), TextCandidates(build)

    def title_requests(queries: pd.DataFrame) -> list[Request]:
        """An earlier model's encoder may be another than this build's."""
        requests = source.title_requests(queries)
        encodes = ranker.bundle.has_encoder and ranker.bundle.folder != build.folder(lambdamart_model)
        return [replace(request, vector=None) for request in requests] if encodes else requests

    return {
        "titles": title_searches(ranker, corpus, title_requests, build.settings, partial(each_on_cores, build)),
        "recurring": recurring_searches(ranker, corpus, partial(source.requests, ranker), build.settings),
    }


def _harm(searches: dict[str, Any], build: Build) -> str:
    outcomes = (rule(searches, build.settings.gate) for rule in (rules.titles_found, rules.recurring_queries))
    return " ".join(outcome.failure for outcome in outcomes if outcome and outcome.failure)


def _against_chance(build: Build, test: pd.DataFrame, judgments: pd.DataFrame) -> dict[str, Any]:
    """On the test queries, and where those are too few to tell, on training queries too."""

    def graded(rows: pd.DataFrame, grades: pd.DataFrame) -> pd.DataFrame:
        rows = rows[among(rows["query_id"], grades["query_id"].drop_duplicates()[:_MOST_QUERIES_AGAINST_CHANCE])]
        return rows[[*PAIR, "baseline"]].merge(grades, how="left", on=PAIR).fillna({"relevance": 0})

    result = against_random_order(tested := graded(test, judgments), build.settings)
    if rules.is_better(result, build.settings.gate):
        return result
    train = signals(build, "train")
    train = train[PAIR].assign(baseline=tuned_baseline(build).scores(train, group_sizes(train)))
    return against_random_order(pd.concat([tested, graded(train, judgments_of(build, "train"))]), build.settings)
