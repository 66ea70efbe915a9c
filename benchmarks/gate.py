"""What the gate lets through and keeps out: titles, useless models, and retrained equals.

python -m benchmarks.gate titles [DATASET...]
python -m benchmarks.gate noise
python -m benchmarks.gate retraining [DATASET...]
"""

import os
from dataclasses import asdict
from itertools import permutations
from pathlib import Path

import click
import numpy as np

from ltr_assets.config.ranking import GateSettings
from ltr_assets.evaluation.gate import judge
from ltr_assets.evaluation.rules import loses_to
from ltr_assets.evaluation.searches import SIDES, titles_found
from ltr_assets.evaluation.title_queries import DAMAGED, EXACT, title_queries
from ltr_assets.metrics import compare, gains
from ltr_assets.pipeline.candidate_sources.text import TextCandidates
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.experiments import held_out_ndcg
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.datasets import open_dataset

COLLECTIONS = ("travel", "vispub", "cranfield", "cs276", "dbpedia")
_CANDIDATES = 20


def useless_models_passing(queries: int, models: int) -> float:
    """The share that pass the default gate when grades are random, so that no ranking is better than another."""
    rng, passed = np.random.default_rng(queries), 0
    discount = np.where(np.arange(_CANDIDATES) < 10, 1 / np.log2(np.arange(_CANDIDATES) + 2), 0)
    for _ in range(models):
        worth = gains(rng.choice(4, (queries, _CANDIDATES), p=[0.85, 0.08, 0.04, 0.03]))
        ideal = np.maximum(np.sort(worth)[:, ::-1] @ discount, 1e-9)
        baseline, model = (rng.permuted(worth, axis=1) @ discount / ideal for _ in range(2))
        summary = {"comparison": asdict(compare(baseline, model)), "ceiling": 1.0, "ladder": {}}
        passed += judge(summary, GateSettings()).passed
    return passed / models


def _build(name: str, **settings: object) -> Build:
    dataset = open_dataset(Path(os.environ["LTR_TEST_DATA"]) / name, settings)
    return Build(dataset, dataset.settings(settings))


def _print_row(*cells: object) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("names", nargs=-1)
@click.option("--recipe", default="auto")
def titles(names: tuple[str, ...], recipe: str) -> None:
    """How often each ranker puts a document first for its title, on 200 titles that training did not use."""
    _print_row("", *(f"{kind.capitalize()}: {side}" for kind in (EXACT, DAMAGED) for side in SIDES), "Test NDCG@10")
    _print_row(*["---"] * 6)
    for name in names or COLLECTIONS:
        build = _build(name, recipe=recipe)
        ranker, corpus = BundleRanker(build.folder(lambdamart_model)), corpus_of(build)
        queries = title_queries(corpus, 200, held_out=True)
        found = titles_found(ranker, corpus, queries, TextCandidates(build).title_requests)
        shares = found.groupby("kind")[SIDES].mean().loc[[EXACT, DAMAGED]].to_numpy().ravel()
        _print_row(name, *(f"{share:.3f}" for share in shares), f"{held_out_ndcg(build, 'test')['model'].mean():.4f}")


@main.command()
@click.option("--models", default=2000)
def noise(models: int) -> None:
    """The share of useless models that pass, by the number of test queries."""
    for queries in (5, 10, 30, 300):
        _print_row(queries, f"{useless_models_passing(queries, models):.2%}")


@main.command()
@click.argument("names", nargs=-1)
@click.option("--seeds", default=6)
def retraining(names: tuple[str, ...], seeds: int) -> None:
    """How often a model is rejected against a live one that differs only in its seed."""
    gate = GateSettings()
    _print_row("", "Pairs", "Over 1% worse", "Rejected")
    _print_row(*["---"] * 4)
    for name in names or COLLECTIONS:
        scores = [held_out_ndcg(_build(name, seed=seed), "test")["model"] for seed in range(seeds)]
        pairs = [asdict(compare(live, new)) for live, new in permutations(scores, 2)]
        worse = np.mean([pair["gain"] < -gate.max_champion_loss for pair in pairs])
        _print_row(name, len(pairs), f"{worse:.0%}", f"{np.mean([loses_to(pair, gate) for pair in pairs]):.0%}")


if __name__ == "__main__":
    main()
