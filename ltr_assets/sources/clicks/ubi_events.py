"""UBI's query records and events as the rows of an ordinary log."""

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import among
from ltr_assets.sources.clicks.outcomes import actions, by_distinct
from ltr_assets.sources.clicks.positions import counts_from_zero, past_earlier_pages
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_dates

_RESULT = ["search_id", "doc_id"]


def from_events(events: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A search whose impression events name no result is taken to have shown the hits that it returned."""
    path = reading.file(events.index[0])
    for name, use in (("ubi_action", "action"), ("application", "application"), ("offset", "page")):
        reading.read_as(events, name, use)
    events = events.assign(
        line=events.index,
        action=actions(events["ubi_action"], reading),
        date=by_distinct(events["date"], lambda cells: as_dates(cells, reading)),
        position=pd.to_numeric(events["position"], errors="coerce").where(lambda place: place >= 0),
    ).reset_index(drop=True)
    of_search = ["query", *(name for name in events if name.startswith("context."))]
    events[of_search] = events.groupby("search_id")[of_search].transform("first")
    events["date"] = events["date"].fillna(events.groupby("search_id")["date"].transform("min"))
    # A search begins with its first record, and that time stays with the results that nobody acted on.
    events["began"] = events.groupby("search_id")["date"].transform("min")
    events = events[events["doc_id"].notna() & events["action"].ne("ignore")]
    hits = _hits(events[events["ubi_action"].isna()])
    acted = _placed(events[events["ubi_action"].notna()], hits)
    is_shown = acted["action"] == "impression"
    hits = hits[~among(hits["search_id"], acted["search_id"][is_shown])]
    _refuse_other_ids(acted[~is_shown], hits, reading)

    shown = pd.concat([hits, acted[is_shown]]).assign(date=lambda rows: rows["began"])
    rows = pd.concat([shown, acted[~is_shown]])
    rows = rows.assign(
        position=rows.groupby(_RESULT)["position"].transform("first"),
        clicked=rows["action"].isin(["click", "conversion"]).astype(float),
        converted=rows["action"].eq("conversion").astype(float),
    ).set_axis(pd.Index(rows["line"].to_numpy()))
    usable = among(rows["search_id"], shown["search_id"]) & rows["query"].notna() & rows["position"].notna()
    problem = "an event has no position, or its search has no query text or no list of results"
    reading.warn("clicks_informative", rows["doc_id"][~usable], problem, "It is left out.")
    if not usable.any():
        raise InputError(
            f"{path} has no search with both its user_query and its results. "
            "Export the ubi_queries index too, with query_response_hit_ids, or log impression events."
        )
    return rows.loc[usable.to_numpy(), [*_RESULT, *of_search, "date", "position", "clicked", "converted"]]


def _hits(hits: pd.DataFrame) -> pd.DataFrame:
    """Each returned result once, at its rank in the whole list. A search's unmarked records follow one another."""
    offset = pd.to_numeric(hits["offset"], errors="coerce")
    hits = hits.assign(offset=offset.fillna(0), place=hits["position"])
    hits = hits.sort_values(["offset", "date"], kind="stable").drop_duplicates(_RESULT)
    by_search = hits.groupby("search_id")
    rank = by_search.cumcount() + 1 + by_search["offset"].transform("min")
    hits["position"] = (hits["place"] + hits["offset"]).clip(lower=rank)
    return hits.assign(offset=hits["position"] - hits["place"]).sort_index()


def _placed(events: pd.DataFrame, hits: pd.DataFrame) -> pd.DataFrame:
    """Events with their rank from 1 in the whole list. Applications differ in whether they count from 0."""
    from_zero = events["position"].groupby(events["application"].fillna("")).transform(counts_from_zero)
    offset = events[_RESULT].merge(hits[[*_RESULT, "offset"]], how="left")["offset"].set_axis(events.index)
    offset = offset.fillna(pd.to_numeric(events["offset"], errors="coerce")).fillna(0)
    return events.assign(position=past_earlier_pages(events["position"] + from_zero.astype(float), offset))


def _refuse_other_ids(clicks: pd.DataFrame, hits: pd.DataFrame, reading: Reading) -> None:
    clicks = clicks[among(clicks["search_id"], hits["search_id"])]
    strays = clicks[~pd.MultiIndex.from_frame(clicks[_RESULT]).isin(pd.MultiIndex.from_frame(hits[_RESULT]))]
    if len(strays) > len(clicks) / 2:
        stray = strays.iloc[0]
        listed = hits["doc_id"][hits["search_id"] == stray["search_id"]].head(3).tolist()
        raise InputError(
            f"{reading.where(stray['line'])}: {len(strays):,} of {len(clicks):,} clicks are on results that are not in "
            f"their search's hit list: {stray['doc_id']!r:.80} against {listed!r:.200}. Without object_id_field, "
            "UBI logs Lucene's inner numbers. Set ext.ubi.object_id_field to your id field in each search request."
        )
