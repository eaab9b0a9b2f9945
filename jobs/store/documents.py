"""Finding, adding and writing documents by the batch."""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from django.db.models.lookups import Exact

from jobs.models import Document, DocumentText, Host, Propagation, ReplacedVersion
from jobs.models.document import State
from jobs.policy.access.rules import REFUSED, UNREAD
from jobs.policy.addresses.identity import digest
from jobs.policy.common.compression import compressed
from jobs.policy.content.results import Answer, ErrorCause, Page
from jobs.policy.scope.crawl_rules import Verdict
from jobs.store import bulk, keyset, link_texts, links, prepared, previous_texts, scans
from jobs.store.address_filter import holding
from jobs.store.search import indexed_words

_LOOK_AHEAD = 20
# What `DocumentText` stores of a `Page`.
_PLAIN_COLUMNS = ("title", "link_text", "is_closed", "structure", "extraction", "url")
TEXT_COLUMNS = ("properties", "text", *_PLAIN_COLUMNS)


class Only(StrEnum):
    """The kinds of document that a job's page counts besides the states."""

    NO_TEXT = "no_text"
    COPIES = "copies"
    NOT_FOUND = "not_found"
    SKIPPED_TYPES = "skipped_types"
    NO_BROWSER = "no_browser"


ONLY: dict[str, Q] = {
    # A text that an earlier version stored has no key either.
    Only.NO_TEXT: Q(content_key=None, indexed=True, content__text=""),
    Only.COPIES: Q(copy_of__isnull=False, state=State.SKIPPED),
    Only.NOT_FOUND: Q(not_found_key__isnull=False, state=State.GONE),
    Only.SKIPPED_TYPES: Q(skipped_type__isnull=False),
    Only.NO_BROWSER: Q(state=State.FAILED, error_cause=ErrorCause.NO_BROWSER),
}


class NewDocument(NamedTuple):
    key: int
    address: str
    verdict: Verdict
    slot: str
    redirects_in_a_row: int = 0


class DocumentFilter(NamedTuple):
    """What the list of documents can be narrowed by."""

    state: str = ""
    depth: int | None = None
    part: str = ""
    group: int | None = None
    rule_id: int | None = None
    scans: str = ""
    only: str = ""
    skipped_type: str = ""
    copy_of: int | None = None  # the original's key
    folder: str = ""

    @property
    def condition(self) -> Q:
        condition = Q(state=self.state) if self.state else Q(id__gt=0)
        if self.depth is not None:
            condition &= Q(depth=self.depth, in_scope=True)
        if self.group is not None:
            condition &= Q(failure_group=self.group, in_scope=True)
        if self.rule_id is not None:
            condition &= Q(rule_id=self.rule_id, indexed=True)
        if self.scans:
            condition &= scans.of_kind(self.scans)
        if self.only:
            condition &= ONLY.get(self.only, Q(pk__in=[]))
        if self.skipped_type:
            condition &= Q(skipped_type=self.skipped_type)
        if self.copy_of is not None:
            condition &= ONLY[Only.COPIES] & Q(copy_of=self.copy_of)
        if self.folder:  # `startswith` ignores case on SQLite
            condition &= Q(Exact(Left("address", len(self.folder)), self.folder))
        return condition & holding(self.part, "address")


def of_job(job_id: int) -> QuerySet[Document]:
    return Document.objects.filter(job_id=job_id)


@prepared.instances
def with_ids(ids: list[int]) -> QuerySet[Document]:
    return Document.objects.filter(id__among=ids).order_by("id")


class Chunk(NamedTuple):
    ids: list[int]
    cursor: int
    more: bool


def next_chunk(job_id: int, found: QuerySet[Document], after: int, size: int) -> Chunk:
    """The next ids of `found`, from a bounded stretch of the job's documents.

    A chunk may therefore be empty though `more` follow.
    """
    ahead = "SELECT id FROM jobs_document WHERE job_id = %s AND id > %s ORDER BY id"
    edges = bulk.query(f"{ahead} LIMIT 1 OFFSET %s", job_id, after, _LOOK_AHEAD * size - 1)
    edge = edges[0][0] if edges else None
    within = found if edge is None else found.filter(id__lte=edge)
    ids = list(keyset.after(within, after).values_list("id", flat=True)[:size])
    if edge is not None and len(ids) < size:
        return Chunk(ids, edge, more=True)
    return Chunk(ids, ids[-1] if ids else after, more=len(ids) == size)


class KnownAddress(NamedTuple):
    id: int
    address: str
    redirects_in_a_row: int
    family: int | None


def by_key(job_id: int, keys: Collection[int]) -> dict[int, KnownAddress]:
    rows = bulk.query(
        "SELECT key, id, address, redirects_in_a_row, family FROM jobs_document "
        f"WHERE job_id = %s AND {bulk.among('key')}",
        job_id,
        bulk.numbers(keys),
    )
    return {row[0]: KnownAddress._make(row[1:]) for row in rows}


def add(
    job_id: int, documents: Collection[NewDocument], now: datetime, moves: int = 0
) -> dict[int, KnownAddress]:
    """Inserts new documents. They are due, but out of scope until hop counting reaches them.

    `moves` counts the job's. A moved document keeps the id in the outputs that its old address
    gave it, so a new document at that address needs another.
    """
    hosts = host_ids({document.slot for document in documents})
    bulk.insert(
        Document,
        [
            "job",
            "host",
            "key",
            "address",
            "verdict",
            "verdict_reason",
            "is_trap",
            "skipped_type",
            "redirects_in_a_row",
            "due_at",
            "pinned_key",
        ],
        [
            (
                *(job_id, hosts[slot], key, address, action.value, why, is_trap, skipped),
                *(in_a_row, now, digest(f"{moves} {key}") if moves else None),
            )
            for key, address, (action, why, _, is_trap, skipped), slot, in_a_row in documents
        ],
    )
    return by_key(job_id, [document.key for document in documents])


def host_ids(origins: Collection[str]) -> dict[str, int]:
    def known() -> dict[str, int]:
        return dict(Host.objects.filter(origin__in=origins).values_list("origin", "id"))

    if len(ids := known()) == len(origins):
        return ids
    # Sorted, so that two jobs that add the same hosts cannot deadlock.
    missing = [Host(origin=origin) for origin in sorted(origins) if origin not in ids]
    Host.objects.bulk_create(missing, ignore_conflicts=True)
    return known()


class Tracker:
    """An identity map: one instance for each document, whose changed columns `flush` writes."""

    def __init__(self) -> None:
        self._loaded: dict[int, tuple[Document, dict[str, Any]]] = {}

    def load(self, documents: Iterable[Document]) -> list[Document]:
        return [
            self._loaded.setdefault(document.pk, (document, vars(document).copy()))[0]
            for document in documents
        ]

    def displaced(self) -> list[int]:
        """Those that have got another address or access rule."""
        return [pk for pk, (d, before) in self._loaded.items() if _is_displaced(vars(d), before)]

    def flush(self) -> None:
        changed, touched = [], set[str]()
        for document, before in self._loaded.values():
            if (now := vars(document)) != before:
                changed.append(document)
                # The documents of a batch mostly change in the same columns.
                if now | {name: before.get(name) for name in touched} != before:
                    touched |= {name for name, _ in now.items() - before.items()}
        if names := [f.attname for f in Document._meta.concrete_fields if f.attname in touched]:
            bulk.update(Document, names, bulk.values(changed, names))
        self._loaded.clear()


def _is_displaced(now: Mapping[str, Any], before: Mapping[str, Any]) -> bool:
    """The first rule of a new document does not count, unless that withholds it."""
    if now["rule_id"] == before["rule_id"]:
        return now["address"] != before["address"]
    is_new = before["rule_id"] == UNREAD and before["answer"] == Answer.NONE
    return now["rule_id"] == REFUSED or not is_new


def write_texts(pages: Mapping[int, Page]) -> None:
    delete_texts(pages)
    plain, stored = attrgetter(*_PLAIN_COLUMNS), compressed if bulk.is_sqlite() else str
    bulk.load(
        "jobs_documenttext",
        ["document_id", *TEXT_COLUMNS],
        [
            (pk, json.dumps(page.properties), stored(page.text), *plain(page))
            for pk, page in pages.items()
        ],
    )


def read_texts(ids: Collection[int]) -> dict[int, Page]:
    """The stored texts by document id, in the form that `write_texts` takes."""
    rows = DocumentText.objects.filter(document__among=ids).values("pk", *TEXT_COLUMNS)
    found: Iterable[Any] = rows if ids else ()
    return {row.pop("pk"): Page(**row | {"link_text": row["link_text"] or ""}) for row in found}


def delete_texts(ids: Collection[int]) -> None:
    if ids:
        indexed_words.keep(ids)
        DocumentText.objects.filter(document__among=ids).delete()


def drop_texts(loaded: Collection[Document]) -> None:
    """Deletes the texts of documents that stay known, and that a `Tracker` will write."""
    for document in loaded:
        document.note_text(None)
    ids = [document.pk for document in loaded]
    delete_texts(ids)
    previous_texts.forget(ids)
    link_texts.forget_uncounted(ids)


def erase(ids: Collection[int]) -> None:
    """Deletes documents with their texts and their own links."""
    delete_texts(ids)
    ReplacedVersion.objects.filter(document__among=ids).delete()
    previous_texts.forget(ids)
    scans.forget_documents(ids)
    links.delete_from(ids)
    link_texts.erase(ids)
    Propagation.objects.filter(document__among=ids).delete()
    Document.objects.filter(id__among=ids).delete()
