"""The outbox: the deliveries that each output has yet to receive, with retries and refusals.

A restricted document is kept from an output in two places. `put` queues it only for the outputs
that get such documents. `items`, through which every text leaves, checks again, since the audience
or the output's setting may have changed while the delivery waited.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, Min, Q, QuerySet
from django.db.models.functions import Greatest

from jobs.connectors import guarded
from jobs.models import ContentSource, Delivery, Document, Output
from jobs.models.output import Restricted
from jobs.policy.access.audience import ADMINISTRATORS_KEY, EVERYONE_KEY, SourceAudience
from jobs.policy.access.rules import UNREAD
from jobs.policy.content.passages import TextPassage
from jobs.policy.content.properties import Properties
from jobs.store import bulk, db_clock, prepared

# Texts are read in groups, since PostgreSQL sends a whole result at once. A server-side cursor
# would not work through PgBouncer.
_TEXTS_AT_ONCE = 100


@dataclass(frozen=True)
class Item:
    """One document to put into an output or, without `document_id`, to take out of it."""

    delivery_id: int
    version: int
    key: str
    document_id: int | None = None
    job_id: int = 0
    address: str = ""
    title: str = ""
    text: str = ""
    properties: Properties = field(default_factory=dict)
    source: str = ""
    # The document's own rule, and what outputs get of it under its source's audience.
    rule_id: int = UNREAD
    access: str = ADMINISTRATORS_KEY
    failures: int = 0
    postponements: int = 0
    # See `policy.content.structure`.
    structure: str = ""
    # See `Delivery`.
    records: int = 1
    sent_version: int = 0
    sent_access: str | None = None
    # For an output that takes them: its passages, and by their texts the vectors that are stored.
    passages: Sequence[TextPassage] = ()
    vectors: Mapping[str, bytes] = field(default_factory=dict)
    # If it stands for one passage of a document: that passage's fields, by our names.
    passage_fields: Mapping[str, Any] = field(default_factory=dict)
    # It is taken out only until its new version has vectors.
    is_interim: bool = False

    @property
    def most_records(self) -> int:
        """How many records the output may hold once it has been sent, or half sent."""
        return max(self.records, len(self.passages))

    @property
    def lacks_vectors(self) -> bool:
        return any(passage.text not in self.vectors for passage in self.passages)


def output_key(source: UUID, document_key: int) -> str:
    """A document's id in every output, given its `lasting_key`."""
    return sha256(f"{source} {document_key}".encode()).hexdigest()[:32]


def new_version() -> int:
    """A version is the time in microseconds, so it rises even after a removal or a restore."""
    return round(db_clock.now().timestamp() * 10**6)


def put(
    outputs: Collection[Output], documents: Mapping[str, int], audience: SourceAudience
) -> None:
    """Queues a source's documents for these outputs. `documents` maps output keys to their ids.

    An output that gets no restricted documents has them withdrawn instead.
    """
    barred = [output for output in outputs if not output.gets_restricted]
    restricted = restricted_among(documents, audience) if barred else {}
    for output in barred if restricted else ():
        rows = of_output(output.pk).filter(key__in=restricted, document__isnull=False)
        is_undecided = output.restricted == Restricted.UNDECIDED
        _renew(rows.filter(held=False) if is_undecided else rows, document=None)
    version = new_version()
    bulk.insert(
        Delivery,
        ["output", "key", "document", "version"],
        [
            (output.pk, key, pk, version)
            for output in outputs
            for key, pk in documents.items()
            if key not in restricted or output.gets_restricted
        ],
        on_conflict="(output_id, key) DO UPDATE SET document_id = excluded.document_id, "
        "held = FALSE, pending = TRUE, refusal = '', failures = 0, postponements = 0, "
        "retry_at = NULL, awaits_vectors = FALSE, "
        "version = CASE WHEN excluded.version > jobs_delivery.version "
        "THEN excluded.version ELSE jobs_delivery.version + 1 END",
    )


def restricted_among(documents: Mapping[str, int], audience: SourceAudience) -> dict[str, int]:
    """Those of a source's documents that not everyone may find."""
    rules = Document.objects.filter(id__among=documents.values()).values_list("id", "rule_id")
    public = {pk for pk, rule_id in rules if audience.access_key(rule_id) == EVERYONE_KEY}
    return {key: pk for key, pk in documents.items() if pk not in public}


def withdraw(keys: Collection[str], output_ids: Collection[int] | None = None) -> None:
    """Queues the removal of these keys from the given outputs, or from all outputs."""
    if keys:
        outputs = Output.objects.values("id") if output_ids is None else output_ids
        rows = Delivery.objects.filter(output__in=outputs, key__in=keys, document__isnull=False)
        _renew(rows, document=None)


def repeat(keys: Collection[str], output_ids: Collection[int]) -> None:
    """Queues these documents again, for those of the outputs that should hold them."""
    if keys:
        _renew(Delivery.objects.filter(output__in=output_ids, key__in=keys, document__isnull=False))


def _renew(rows: QuerySet[Delivery], above: int = 0, **changes: None) -> None:
    version = Greatest(F("version") + 1, max(new_version(), above + 1))
    untried = {"refusal": "", "failures": 0, "postponements": 0, "retry_at": None}
    rows.update(
        pending=True, held=False, awaits_vectors=False, version=version, **untried, **changes
    )


def send_again(output_id: int, keys: Collection[str], above: int = 0) -> None:
    """Queues each key again: its document if the output should hold one, or else its removal.

    A row that a batch has locked is skipped, since it is about to be sent anyway. So is a held one.
    """
    with transaction.atomic():
        rows = of_output(output_id).filter(key__in=keys, held=False)
        rows = rows.select_for_update(skip_locked=True)
        _renew(Delivery.objects.filter(id__among=list(rows.values_list("id", flat=True))), above)
    removals = [(output_id, key, new_version()) for key in sorted(keys)]
    with transaction.atomic():
        bulk.insert(Delivery, ["output", "key", "version"], removals, "(output_id, key) DO NOTHING")


def send_records_again(output_id: int, records: Mapping[str, int]) -> None:
    """`send_again`, where the output may hold up to so many records of each key."""
    with transaction.atomic():
        send_again(output_id, records)
        for key, count in sorted(records.items()):
            if count > 1:
                of_output(output_id).filter(key=key, records__lt=count).update(records=count)


def of_output(output_id: int) -> QuerySet[Delivery]:
    return Delivery.objects.filter(output_id=output_id)


def backlog(output_id: int) -> QuerySet[Delivery]:
    return of_output(output_id).filter(pending=True)


def refused(output_id: int) -> QuerySet[Delivery]:
    return of_output(output_id).exclude(refusal="")


def confirmed(output_id: int) -> QuerySet[Delivery]:
    return of_output(output_id).filter(pending=False, refusal="", held=False, awaits_vectors=False)


def awaiting_vectors(output_id: int) -> QuerySet[Delivery]:
    return of_output(output_id).filter(awaits_vectors=True)


def held(output_id: int) -> QuerySet[Delivery]:
    return of_output(output_id).filter(held=True)


def is_behind(job_id: int, outputs: Sequence[Output]) -> bool:
    """Whether one of the outputs lacks something that may be this job's."""
    return any(_lacks_something(output.pk, job_id) for output in outputs)


@prepared.exists
def _lacks_something(output_id: int, job_id: int) -> QuerySet[Delivery]:
    waiting = Delivery.objects.filter(output=output_id, pending=True)
    return waiting.filter(Q(document=None) | Q(document__job_id=job_id))


def pending(output: Output, most: int, but: Collection[int] = ()) -> Iterator[Item]:
    """The backlog's items that have never failed. Failed ones go apart, so as to block none."""
    fresh = backlog(output.pk).filter(failures=0).exclude(id__among=but)
    return items(output, fresh.order_by("id")[:most])


def failed(output_id: int, most: int) -> QuerySet[Delivery]:
    """The backlog's deliveries that have failed before, in the order of their retries."""
    return backlog(output_id).filter(failures__gt=0).order_by("failures", "id")[:most]


def items(output: Output, deliveries: QuerySet[Delivery]) -> Iterator[Item]:
    """Loads the deliveries' texts. Versions are read first, so no text is older than its own."""
    if not output.gets_restricted:
        _withdraw_restricted(deliveries)
    columns = ["version", "key", "document_id", "failures", "postponements"]
    columns += ["records", "sent_version", "sent_access"]
    rows: list[Any] = list(deliveries.values(*columns, delivery_id=F("id")))
    yield from (Item(**row) for row in rows if row["document_id"] is None)
    by_document = {row["document_id"]: row for row in rows if row["document_id"] is not None}
    if not by_document:
        return
    texts = Document.objects.filter(content__isnull=False).values_list(
        *("id", "job_id", "address", "rule_id", "job__source", "content__url"),
        *("content__title", "content__text", "content__structure", "content__properties"),
        "job__source__name",
    )
    ids = list(by_document)
    sources = _sources_of(ids)
    connectors = {source.pk: source.connector for source in sources}
    audiences = {source.pk: source.audience_in_force for source in sources}
    for start in range(0, len(ids), _TEXTS_AT_ONCE):
        some = texts.filter(id__among=ids[start : start + _TEXTS_AT_ONCE])
        for pk, job_id, address, rule_id, source_id, url, *content in some.iterator(chunk_size=20):
            names = ("title", "text", "structure", "properties", "source")
            stored = dict(zip(names, content, strict=True))
            opened = url or guarded.display_address(connectors[source_id], address)
            stored |= {"rule_id": rule_id, "access": audiences[source_id].access_key(rule_id)}
            if output.gets_restricted or stored["access"] == EVERYONE_KEY:
                yield Item(**by_document[pk] | stored, job_id=job_id, address=opened)


def _sources_of(document_ids: Collection[int]) -> QuerySet[ContentSource]:
    jobs = Document.objects.filter(id__among=document_ids).values("job")
    return ContentSource.objects.filter(job__in=jobs).select_related("login")


def _withdraw_restricted(deliveries: QuerySet[Delivery]) -> None:
    """Turns the deliveries of restricted documents into removals, except for held ones."""
    rows = deliveries.values_list("id", "version", "document_id", "held")
    wanted = {doc: (pk, version) for pk, version, doc, held in rows if doc and not held}
    audiences = {source.pk: source.audience_in_force for source in _sources_of(wanted)}
    rules = Document.objects.filter(id__among=wanted).values_list("id", "job__source", "rule_id")
    barred = dict(
        wanted[pk]
        for pk, source_id, rule_id in rules
        if audiences[source_id].access_key(rule_id) != EVERYONE_KEY
    )
    if barred:
        with transaction.atomic():
            free = Delivery.objects.filter(id__among=barred).select_for_update(skip_locked=True)
            # A newer version has passed `put` since, and may be public again.
            ids = [pk for pk, version in free.values_list("id", "version") if version == barred[pk]]
            _renew(Delivery.objects.filter(id__among=ids), document=None)


def still_given(output: Output, read: Sequence[Item]) -> set[int]:
    """The ids of the deliveries that were read a while ago, and that the output may still get."""
    ids = {item.delivery_id for item in read}
    if output.gets_restricted or not ids:
        return ids
    rows = Delivery.objects.filter(id__among=ids)
    _withdraw_restricted(rows)
    versions = versions_of(read)
    return {item.delivery_id for item in read if versions.get(item.delivery_id) == item.version}


def versions_of(items: Sequence[Item]) -> dict[int, int]:
    """The versions that their deliveries have now, by id."""
    rows = Delivery.objects.filter(id__among=[item.delivery_id for item in items])
    return dict(rows.values_list("id", "version"))


def still_current(items: Sequence[Item], state: str = "pending") -> list[Item]:
    """The items that have no newer version. Their rows stay locked until the transaction ends.

    A row that a batch has locked is about to get a newer version. It is skipped, because waiting
    for it could deadlock.
    """
    rows = Delivery.objects.filter(id__among=[item.delivery_id for item in items], **{state: True})
    versions = dict(rows.select_for_update(skip_locked=True).values_list("id", "version"))
    return [item for item in items if versions.get(item.delivery_id) == item.version]


@transaction.atomic
def confirm(items: Sequence[Item]) -> None:
    current = still_current(items)
    removed = [item.delivery_id for item in current if item.document_id is None]
    sent = [item.delivery_id for item in current if item.document_id is not None]
    Delivery.objects.filter(id__among=removed).delete()
    Delivery.objects.filter(id__among=sent).update(pending=False, sent_version=F("version"))


@transaction.atomic
def count_failures(items: Sequence[Item], by_key: Mapping[str, int]) -> None:
    rows = [(item.failures + by_key[item.key], item.delivery_id) for item in still_current(items)]
    bulk.update(Delivery, ["failures"], rows)


@transaction.atomic
def set_aside(refusals: Sequence[tuple[Item, str, datetime | None]]) -> None:
    """Takes refused items out of the backlog, each with its reason and any time for a retry."""
    current = {item.key for item in still_current([item for item, *_ in refusals])}
    rows = [
        (False, why, retry_at, item.postponements + 1, item.delivery_id)
        for item, why, retry_at in refusals
        if item.key in current
    ]
    bulk.update(Delivery, ["pending", "refusal", "retry_at", "postponements"], rows)


def postponed(output_id: int) -> QuerySet[Delivery]:
    return refused(output_id).filter(retry_at__isnull=False)


def next_retry(output_id: int) -> datetime | None:
    return postponed(output_id).aggregate(at=Min("retry_at"))["at"]


def take_back(rows: QuerySet[Delivery]) -> None:
    """Returns postponed rows to the backlog. A locked row is skipped: its batch returns it."""
    if rows.exists():
        with transaction.atomic():
            ids = list(rows.select_for_update(skip_locked=True).values_list("id", flat=True))
            Delivery.objects.filter(id__among=ids).update(pending=True, refusal="", retry_at=None)
