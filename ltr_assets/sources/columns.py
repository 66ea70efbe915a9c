"""Matches a file's header to our columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ltr_assets.errors import InputError, suggest
from ltr_assets.sources.aliases import ALIASES, plain
from ltr_assets.sources.reading import Reading

MAX_COLUMNS = 10_000
_SHOWN_COLUMNS = 12


def known_names(role: str, reading: Reading) -> set[str]:
    """Every header that is understood in the table `role`, in `plain` form."""
    return set(map(plain, chain(*ALIASES[role].values(), reading.settings.data.columns.values())))


def our_names(header: Sequence[str], role: str, path: Path, reading: Reading) -> list[str]:
    """The header with known columns renamed, as `SKU` to `doc_id`. Other names stay, but `PRICE` becomes `price`."""
    names = [name.strip().lower() if name.isupper() else name.strip() for name in header]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}: two columns are named {repeated[0]!r}. Rename or remove one.")
    mapped = _mapping(role, reading)
    free = {plain(name): number for number, name in reversed(list(enumerate(names)))}
    chosen = {ours: free.pop(plain(theirs)) for ours, theirs in mapped.items() if plain(theirs) in free}
    for ours, aliases in ALIASES[role].items():
        if ours not in chosen and (alias := next((name for name in map(plain, aliases) if name in free), None)):
            chosen[ours] = free.pop(alias)
    # With title = "Heading" in [data.columns], the file's own `title` column is kept as `title_2`.
    names = [f"{name}_2" if name in chosen else name for name in names]
    for ours, number in chosen.items():
        if plain(header[number]) != plain(ours):
            reading.renamed[f"{role}.{ours}"] = header[number].strip()
        names[number] = ours
    return names


def inner_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a record's objects, as `size.width` for `{"size": {"width": 2}}`."""
    objects = ((name, part) for name, part in record.items() if isinstance(part, dict))
    return {f"{name}.{key}": value for name, part in objects for key, value in part.items()}


def refuse_wide(header: Sequence[object], path: Path) -> None:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns. Keep those that matter.")


def missing_column(lacking: Sequence[Sequence[str]], columns: Sequence[str], path: Path) -> str:
    wanted = ", and no ".join(" or ".join(map(repr, names)) for names in lacking)
    has = ", ".join(columns[:_SHOWN_COLUMNS]) + (", ..." if len(columns) > _SHOWN_COLUMNS else "")
    return (
        f"{path} has no column {wanted}; it has: {has[:300]}. "
        f'Rename yours, or write {lacking[0][0]} = "your column" under [data.columns] in ltr.toml.'
    )


def _mapping(role: str, reading: Reading) -> dict[str, str]:
    columns = reading.settings.data.columns
    known = {name for names in ALIASES.values() for name in names}
    known |= {f"{table}.{name}" for table in ALIASES for name in known}
    if unknown := [name for name in columns if name not in known]:
        hint = suggest(unknown[0], [name for name in known if ("." in name) == ("." in unknown[0])])
        raise InputError(f"data.columns: {unknown[0]!r} is not one of our columns; ours goes on the left. {hint}")
    general = {ours: theirs for ours, theirs in columns.items() if ours in ALIASES[role]}
    return general | {ours.partition(".")[2]: theirs for ours, theirs in columns.items() if ours.startswith(f"{role}.")}
