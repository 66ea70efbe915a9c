"""A click log as validated impressions: one row for each result that a search showed."""

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import among
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import with_ids
from ltr_assets.sources.values import as_dates, as_numbers, as_text

_MAX_POSITION = 1_000_000


def clean_impressions(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """`query_id`, `doc_id`, `position` from 1, `clicked` and `converted` as 0 or 1, and `date` if the log has it."""

    def as_written(name: str) -> pd.Series:
        return rows[name].rename(reading.renamed.get(f"clicks.{name}", name))

    position = as_numbers(as_written("position"), reading, "Write the result's rank.")
    wrong = ~position.between(0, _MAX_POSITION) | (position % 1 != 0)
    reading.error("values_valid", rows["position"][wrong], f"{position.name} is not a rank", "Count from 1, or from 0.")
    log = rows[["query_id", "doc_id"]].assign(position=position + (position.min() == 0))
    for name in ("clicked", "converted"):
        values = as_numbers(as_written(name), reading, "Write 1 or 0.") if name in rows else pd.Series(0.0, rows.index)
        reading.error("values_valid", values[values < 0], f"{values.name} is negative", "Write 1 or 0.")
        log[name] = (values > 0).astype(float)
    log["clicked"] = log[["clicked", "converted"]].max(axis=1)
    if "date" in rows and as_text(rows["date"]).notna().any():
        log["date"] = as_dates(as_written("date"), reading)
        if "search_id" in rows:
            # A search stays whole, in the period in which it began.
            search = [as_text(rows["search_id"]), rows["query_id"]]
            log["date"] = log["date"].groupby(search).transform("min").fillna(log["date"])
        undated = rows["doc_id"][log["date"].isna() & as_text(rows["date"]).isna()]
        reading.error("values_valid", undated, "an impression has no time", "Fill it in, or remove the row.")
    return with_ids(log, ["query_id", "doc_id"], reading)


def from_events(events: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """UBI events as impressions. A search without impression events is taken to have shown the hits it returned."""
    path = reading.file(events.index[0])
    lines, events = events.index, events.reset_index(drop=True)
    search, action = events["search_id"], events["ubi_action"]
    # Applications differ in whether they count from 0, and in how they write the time.
    position = pd.to_numeric(events["position"], errors="coerce").where(lambda place: place >= 0)
    logged = action != "returned"
    from_zero = (position.eq(0) & logged).groupby(events["application"].fillna("")).transform("any")
    numeric = events["date"].str.fullmatch(r"[\d.]+")
    dates = pd.Series(pd.NaT, events.index, "datetime64[us]")
    for form in (numeric, ~numeric):
        stamps = events["date"][form].set_axis(lines[form]).loc[lambda cells: ~cells.index.duplicated()]
        dates[form] = as_dates(stamps, reading).reindex(lines[form]).to_numpy()
    events = events.assign(
        line=lines,
        position=position + (from_zero & logged),
        query=events["query"].groupby(search).transform("first"),
        date=dates.groupby(search).transform("min"),
        clicked=action.isin(["clicked", "converted"]),
        converted=action == "converted",
    )
    events = events[events["doc_id"].notna() & (logged | ~among(search, search[action == "shown"]))]
    results = events.groupby(["search_id", "doc_id"], sort=False, as_index=False).agg(
        **{name: (name, "first") for name in ("line", "query", "date", "position")},
        **{name: (name, "max") for name in ("clicked", "converted")},
    )
    listed = among(results["search_id"], search[action.isin(["shown", "returned"])])
    usable = listed & results["query"].notna() & results["position"].notna()
    reading.warn(
        "clicks_informative",
        results["doc_id"].set_axis(results["line"])[~usable.to_numpy()],
        "an event has no position, or its search has no query text or no list of results",
        "It is left out.",
    )
    if not usable.any():
        raise InputError(
            f"{path} has no search with both its user_query and its results. "
            "Export the ubi_queries index too, with query_response_hit_ids, or log impression events."
        )
    return results[usable].set_index("line").rename_axis(None).astype({"clicked": float, "converted": float})
