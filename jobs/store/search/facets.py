"""Counting a search's hits by source and by the values of properties."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, NamedTuple

from jobs.models import DocumentText
from jobs.policy.content.properties import PropertyType
from jobs.policy.search.filters import list_items
from jobs.store.search import fulltext, ranking
from jobs.store.search.fulltext import Matching
from jobs.store.search.view import IndexView

SOURCE = "source"
MOST_VALUES = 20
# Of more matches, an even sample of about this size is counted.
MOST_COUNTED = 20_000

# By value: the hits, which equal files share, and one of their documents.
_Holders = dict[Any, dict[int, int]]


class FacetValue(NamedTuple):
    """`value` is what a filter takes: a source's id, a date's year, or a property's value."""

    value: str
    label: str
    hits: int


class Facets(NamedTuple):
    by_name: dict[str, list[FacetValue]]
    are_estimates: bool


def counted(
    view: IndexView,
    matchings: Callable[[IndexView], Sequence[Matching]],
    properties: Sequence[tuple[str, str]],
) -> Facets:
    """Counts the entries of all `matchings`. `properties` are pairs of a name and a type.

    A property's own exact filters do not narrow its counts, so that more values can be chosen.
    """
    chosen = {one.name for one in view.filters if one.test == "is"}
    rounds = [(view, [one for one in properties if one[0] not in chosen])] + [
        (view.filtered([f for f in view.filters if (f.name, f.test) != (one[0], "is")]), [one])
        for one in properties
        if one[0] in chosen
    ]
    by_name, are_estimates = {}, False
    for part, wanted in rounds:
        rows, step = _rows(part, matchings(part), wanted)
        are_estimates |= step > 1
        if part is view:
            of_jobs = _holders(rows, 2, lambda job: [job])
            by_name[SOURCE] = [
                FacetValue(str(view.sources[job][0]), view.sources[job][1], step * len(hits))
                for job, hits in _commonest(of_jobs, len(of_jobs))
            ]
        for column, (name, kind) in enumerate(wanted, 3):
            by_name[name] = _values(rows, column, name, kind, step)
    return Facets({name: by_name[name] for name in (SOURCE, *dict(properties))}, are_estimates)


def _rows(
    view: IndexView, matchings: Sequence[Matching], properties: Sequence[tuple[str, str]]
) -> tuple[list[tuple[Any, ...]], int]:
    """Each row has a key that equal files share, the document, the job and the values."""
    value, keys = fulltext.index().value, []
    columns = ["coalesce(e.file_key, e.id)", "e.document_id", "e.job_id"]
    for name, kind in properties:
        if kind == PropertyType.TEXT:
            columns.append(f"coalesce({value()}, {value()})")
            keys += [f"{name}__signs", f"{name}__text"]
        else:
            columns.append(value(kind == PropertyType.NUMBER))
            keys.append(f"{name}__{kind}")

    def read(matching: Matching, most: int) -> list[tuple[Any, ...]]:
        with_keys = matching._replace(parameters=(*keys, *matching.parameters))
        return with_keys.first(", ".join(columns), most)

    trimmed = [ranking.trimmed(view.visible, matching) for matching in matchings]
    step = ceil(sum(matching.total() for matching in trimmed) / MOST_COUNTED) or 1
    if step > 1:  # the large factor keeps the sample from following a rhythm in the ids
        sample = "({} %% 1000003 * 618041 %% 1000003) %% %s = 0"
        trimmed = [one.where(sample.format(one.entry_id), step) for one in trimmed]
    return [row for matching in trimmed for row in read(matching, 2 * MOST_COUNTED)], step


def _holders(
    rows: Sequence[tuple[Any, ...]], column: int, values: Callable[[Any], Sequence[Any]]
) -> _Holders:
    holders: _Holders = defaultdict(dict)
    for row in rows:
        for value in () if row[column] is None else values(row[column]):
            holders[value][row[0]] = row[1]
    return holders


def _commonest(holders: _Holders, most: int) -> list[tuple[Any, dict[int, int]]]:
    return sorted(holders.items(), key=lambda pair: (-len(pair[1]), pair[0]))[:most]


def _values(
    rows: Sequence[tuple[Any, ...]], column: int, name: str, kind: str, step: int
) -> list[FacetValue]:
    if kind == PropertyType.DATE:
        years = sorted(_holders(rows, column, lambda day: [day[:4]]).items(), reverse=True)
        return [FacetValue(year, year, step * len(hits)) for year, hits in years[:MOST_VALUES]]
    is_list = kind == PropertyType.LIST
    holders = _holders(rows, column, _items if is_list else lambda value: [value])
    commonest = _commonest(holders, MOST_VALUES)
    # Entries hold values folded, so each is spelt as in one of its documents.
    samples = {key: min(hits.values()) for key, hits in commonest}
    stored = DocumentText.objects.filter(document__among=samples.values())
    spelt = {pk: found.get(name) for pk, found in stored.values_list("document_id", "properties")}
    found = []
    for key, hits in commonest:
        value = spelt.get(samples[key])
        if is_list:
            value = list_items(value).get(key) if isinstance(value, list) else None
        if value is not None and str(value).strip():
            found.append(FacetValue(str(value), str(value), step * len(hits)))
    return found


def _items(listed: str) -> list[str]:
    return list(filter(None, listed.split("|")))
