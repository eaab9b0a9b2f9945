"""The built-in search: indexing documents, and running queries."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from django.db import transaction

from jobs.connectors import kind_named
from jobs.models import Document, DocumentText, Job, SearchEntry
from jobs.models.job import ChoreKind
from jobs.models.output import BUILT_IN
from jobs.policy.access.rules import REFUSED
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import is_web
from jobs.policy.common.job_states import JobState
from jobs.policy.content.properties import Properties
from jobs.policy.search.equal_files import file_key
from jobs.policy.search.filters import PropertyFilter, comparable
from jobs.policy.search.query import Query
from jobs.policy.search.snippets import Piece, highlight, snippet
from jobs.store import bulk, deliveries, equal_files, fulltext
from jobs.store.deliveries import Item
from jobs.store.equal_files import OtherPlaces
from jobs.store.visibility import Visibility


class SearchHit(NamedTuple):
    document_id: int
    source: str
    address: str
    title: list[Piece]
    snippet: list[Piece]
    elsewhere: OtherPlaces

    @property
    def is_on_the_web(self) -> bool:
        return is_web(self.address)


class Results(NamedTuple):
    """`total` is counted up to `ranking.MOST_HITS` + 1."""

    hits: list[SearchHit]
    total: int


def has_lost_some(job: Job) -> bool:
    """Whether the search lacks documents that were delivered to it. Needs the job's lock."""
    built_in = list(job.outputs.filter(kind=BUILT_IN))
    if not built_in or job.chores.filter(kind=ChoreKind.OUTPUTS).exists():
        return False
    if deliveries.is_behind(job.pk, built_in):
        return False
    return SearchEntry.objects.filter(job_id=job.pk).count() < job.indexed


def jobs_with_wordless_entries() -> set[int]:
    rows = bulk.query(
        "SELECT DISTINCT job_id FROM jobs_searchentry e WHERE NOT EXISTS "
        f"(SELECT 1 FROM jobs_searchwords w WHERE w.{'rowid' if bulk.is_sqlite() else 'id'} = e.id)"
    )
    return {pk for (pk,) in rows}


def apply(items: Sequence[Item]) -> None:
    columns = fulltext.index().columns
    words = {
        i.key: columns(i.title, f"{_searched(i.text, i.properties)}\n{_file_name(i)}")
        for i in items
    }
    keys = _file_keys(items)
    with transaction.atomic():
        _replace(deliveries.still_current(items), words, keys)


def _file_keys(items: Sequence[Item]) -> dict[str, int | None]:
    """By output key, for the items that come from folders and shares."""
    found = Document.objects.filter(id__among={item.document_id for item in items} - {None})
    rows = list(found.values_list("id", "size", "job__source__kind"))
    of_files = {k for k in {kind for *_, kind in rows} if kind_named(k).traits.lists_completely}
    sizes = {pk: size for pk, size, kind in rows if kind in of_files}
    return {
        item.key: file_key(item.address, sizes[item.document_id], item.title, item.text)
        for item in items
        if item.document_id in sizes
    }


def _replace(
    items: Sequence[Item], words: Mapping[str, fulltext.Columns], keys: Mapping[str, int | None]
) -> None:
    entries = SearchEntry.objects.filter(key__in=[item.key for item in items])
    fulltext.index().delete(list(entries.values_list("id", flat=True)))
    entries.delete()
    wanted = [item for item in items if item.document_id is not None]
    bulk.insert(
        SearchEntry,
        [
            *("key", "job_id", "document_id", "version", "rule_id", "file_key"),
            *("address", "title", "filters"),
        ],
        [
            (
                i.key,
                i.job_id,
                i.document_id,
                i.version,
                i.rule_id,
                keys.get(i.key),
                i.address,
                i.title,
                comparable({**i.properties, "title": i.title}),
            )
            for i in wanted
        ],
    )
    fulltext.index().write({pk: words[key] for key, pk in entries.values_list("key", "id")})


def withhold(keys: Collection[str]) -> None:
    """Hides these entries from all but administrators, until their next delivery."""
    if keys:
        SearchEntry.objects.filter(key__in=keys).update(rule_id=REFUSED)


def find(
    visible: Visibility,
    query: Query,
    source_id: int | None,
    offset: int,
    most: int,
    filters: Sequence[PropertyFilter] = (),
) -> Results:
    """Runs a query. A source that is being deleted is hidden before its removals arrive."""
    jobs = Job.objects.exclude(state=JobState.DELETING)
    if source_id is not None:
        jobs = jobs.filter(source_id=source_id)
    sources = dict(jobs.values_list("id", "source__name"))
    index = fulltext.index()
    matching = index.matching(query) if query.wanted else fulltext.EVERY_ENTRY
    for key, test, value in filters:
        matching = matching.where(index.passing(test, isinstance(value, float)), key, value)
    matching = matching.where(bulk.among("e.job_id"), bulk.numbers(sources))

    ranked, total = equal_files.best_of_each(visible, query, matching, offset + most)
    ranked = ranked[offset : offset + most]
    entries = SearchEntry.objects.filter(id__among=ranked)
    found = {
        row[0]: row[1:]
        for row in entries.values_list(
            "id", "document_id", "job_id", "address", "title", "file_key"
        )
    }
    rows = [found[pk] for pk in ranked if pk in found]
    keys = {pk: key for pk, (*_, key) in found.items() if key is not None}
    elsewhere = equal_files.other_places(visible, keys, sources)
    stored = DocumentText.objects.filter(document__among=[row[0] for row in rows])
    texts = {
        row.pk: _searched(row.text.removeprefix(f"{row.title}\n"), row.properties) for row in stored
    }
    terms = query.wanted
    hits = [
        SearchHit(
            pk,
            sources[job],
            url,
            highlight(title or readable(url), terms),
            snippet(texts.get(pk, ""), terms),
            elsewhere.get(key, OtherPlaces()),
        )
        for pk, job, url, title, key in rows
    ]
    return Results(hits, total)


def _file_name(item: Item) -> str:
    is_page = item.properties.get("type", "html") == "html"
    return "" if is_page else unquote(item.address.partition("?")[0].rpartition("/")[2])


def _searched(text: str, properties: Properties) -> str:
    return "\n".join(filter(None, [text, properties.get("description"), properties.get("author")]))
