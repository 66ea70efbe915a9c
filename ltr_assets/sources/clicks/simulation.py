"""A simulated shop and its users, for a sample log and for the benchmark. Its clicks prove only the plumbing."""

from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError

Users = Literal["position", "cascade", "trust"]

DAYS = 60
START = pd.Timestamp("2024-01-01")
_BRANDS = ["Alder", "Brixo", "Corvo", "Delmar", "Enna", "Fjord", "Gusto", "Hollis"]
_LOOKS = ["red", "blue", "black", "white", "oak", "steel", "small", "large"]
_KINDS = ["sofa", "lamp", "desk", "chair", "kettle", "mirror", "shelf", "clock", "blanket", "toaster", "bench", "vase"]
_SHOWN, _SHUFFLED = 10, 0.1


class Shop:
    """Queries follow Zipf's law, tastes drift, a quarter of the products appear later, and phones favour low prices.

    The log lasts DAYS days. Tastes go on drifting for some days more, so that a ranker can be tried on its future.
    """

    def __init__(self, seed: int = 0, documents: int = 600) -> None:
        rng = self._rng = np.random.default_rng(seed)
        words = np.column_stack([rng.choice(names, documents) for names in (_BRANDS, _LOOKS, _KINDS)])
        self._arrival = np.where(rng.random(documents) < 0.25, rng.uniform(0, DAYS, documents), 0)
        self._price = rng.normal(size=documents)
        self.documents = pd.DataFrame(
            {
                "doc_id": [f"p{number}" for number in range(documents)],
                "title": [" ".join(parts) for parts in words],
                "price": np.exp(4 + self._price / 2).round(2),
            }
        )
        wishes = list(product(["", *_BRANDS], ["", *_LOOKS], _KINDS))
        wishes.sort(key=lambda wish: sum(map(bool, wish)) + 1.5 * rng.random())
        misses = (np.array(wishes)[:, None] != words) & (np.array(wishes)[:, None] != "")
        fit = -(misses @ np.array([1.2, 1.2, 5]))
        self._taste = fit + rng.normal(0, 0.5, fit.shape)
        self._engine = fit + rng.normal(0, 0.6, fit.shape)
        self._quality = rng.normal(0, 0.8, documents) + rng.normal(0, 0.12, (2 * DAYS, documents)).cumsum(axis=0)
        self._texts = [" ".join(filter(None, wish)).lower() for wish in wishes]

    def searches(self, count: int, first_day: float = 0, days: float = DAYS) -> pd.DataFrame:
        """One row a search, in order of time. One query in ten has lost a letter."""
        rng, shares = self._rng, 1 / np.arange(1, len(self._texts) + 1)
        wish, day = (
            rng.choice(len(shares), count, p=shares / shares.sum()),
            np.sort(rng.random(count)) * days + first_day,
        )
        texts = [self._texts[number] for number in wish]
        for place in np.flatnonzero(rng.random(count) < 0.1):
            lost = rng.integers(len(texts[place]))
            texts[place] = texts[place][:lost] + texts[place][lost + 1 :]
        time = START + pd.to_timedelta(day, "D").round("s")
        device = rng.choice(["phone", "desktop"], count)
        return pd.DataFrame({"query": texts, "time": time, "device": device, "wish": wish, "day": day})

    def appeal(self, searches: pd.DataFrame, documents: np.ndarray) -> np.ndarray:
        """The chance that a user who looks at each of a search's `documents` clicks it: the truth to rank by."""
        wish, day = searches["wish"].to_numpy()[:, None], searches["day"].to_numpy()[:, None]
        thrift = np.where(searches["device"] == "phone", -0.7, 0.3)[:, None]
        liking = (
            self._taste[wish, documents] + self._quality[day.astype(int), documents] + thrift * self._price[documents]
        )
        return (self._arrival[documents] <= day) / (1 + np.exp(1.5 - liking))

    def results(self, searches: pd.DataFrame) -> np.ndarray:
        """The documents that the shop's engine shows for each search, in order. One list in ten is shuffled."""
        wish, day = searches["wish"].to_numpy(), searches["day"].to_numpy().astype(int)
        cases, case = np.unique(np.column_stack([wish, day]), axis=0, return_inverse=True)
        scores = np.where(self._arrival <= cases[:, 1:], self._engine[cases[:, 0]], -np.inf)
        shown = np.argsort(-scores, axis=1)[:, :_SHOWN][case]
        mixed = self._rng.random(len(shown)) < _SHUFFLED
        shown[mixed] = self._rng.permuted(shown[mixed], axis=1)
        return shown

    def log(self, count: int, users: Users = "position") -> pd.DataFrame:
        """One row a shown result.

        `position` users look at rank r one time in r. `cascade` users read down the list and mostly leave after a
        click. `trust` users look as the first do, but also click top results that do not appeal to them.
        """
        searches = self.searches(count)
        shown, rank, rng = self.results(searches), np.arange(1, _SHOWN + 1), self._rng
        appeal = self.appeal(searches, shown)
        if users == "cascade":
            liked = rng.random(shown.shape) < appeal
            leaves = rng.random(shown.shape) < np.where(liked, 0.8, 0.1)
            clicked = liked & (leaves.cumsum(axis=1) - leaves == 0)
        else:
            chance = appeal * (1 - rank / 50) + (1 - appeal) * 0.3 / rank if users == "trust" else appeal
            clicked = rng.random(shown.shape) < chance / rank
        rows = (
            searches[["time", "query", "device"]].iloc[np.arange(count).repeat(_SHOWN)].reset_index(names="search_id")
        )
        doc_ids = self.documents["doc_id"].array.take(shown.ravel())
        return rows.assign(doc_id=doc_ids, position=np.tile(rank, count), clicked=clicked.ravel().astype(int))


def write_sample(folder: Path, searches: int = 4000) -> None:
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the sample.")
    folder.mkdir(parents=True, exist_ok=True)
    shop = Shop()
    shop.documents.to_csv(folder / "documents.csv", index=False)
    shop.log(searches).to_csv(folder / "clicks.csv", index=False)
