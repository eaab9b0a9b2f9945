"""Comparing what an output holds with what it should, and repairing it from stored text.

The output worker sends nothing during an audit, so the output does not change meanwhile. A document
that waits to be sent, is set aside, or is held for a decision, is not judged.

An audit waits for the backlog, reads all that the output holds, seeks the confirmed documents that
it did not see there, and then repairs. It judges each passage like a document, and counts them to
find the documents that lack some.
"""

import contextlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import IntegrityError, transaction

from jobs.engine.core import log_events
from jobs.engine.delivery import passages
from jobs.models import Audit, Delivery, Difference, Output
from jobs.models.audit import AuditPhase, DifferenceKind
from jobs.outputs import kind_named, records
from jobs.outputs.base import Held, Sender
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.text import one_line
from jobs.store import bulk, deliveries, keyset

ASKED = "It was asked for."
SCHEDULED = "It was scheduled."
EMPTIED = "Documents that the index had confirmed were not in it: it may have vanished."

CHUNK = 1000
MOST_FOREIGN_NAMED = 1000
_MOST_KEPT = 20
# An audit lets the backlog go first, so that it can judge more documents. It waits only this
# long, because a busy output always has a backlog.
_LONGEST_WAIT = timedelta(minutes=1)
# A delivery is not judged while one of these columns is set.
_UNSETTLED = ("pending", "refusal", "held", "awaits_vectors")

Phase, Kind = AuditPhase, DifferenceKind
_Found = tuple[str, str, str, str]
"""A difference's kind, key, address and reason."""


def ask(output: Output, cause: str, repairs: bool, now: datetime) -> Audit:
    """Creates an audit, or returns the one under way. Raises NotNow."""
    if not kind_named(output.kind).can_audit():
        raise NotNow("This kind of output cannot be read back, so it cannot be audited.")
    with contextlib.suppress(IntegrityError), transaction.atomic():
        return output.audits.create(cause=cause, repairs=repairs, asked_at=now)
    if repairs:
        output.audits.exclude(phase=Phase.ENDED).update(repairs=True)
    return output.audits.all()[0]


def repair(output: Output, shown: int | None = None) -> None:
    """Starts repairing what the latest audit found.

    `shown` is the id of the audit that the person saw. Raises NotNow if there has been a newer one.
    """
    if not ((audit := output.audits.first()) and audit.needs_repair):
        raise NotNow("The latest audit has left nothing to repair.")
    if shown not in (None, audit.pk):
        raise NotNow("There has been another audit since. Look at what it found, then repair that.")
    with contextlib.suppress(IntegrityError), transaction.atomic():
        output.audits.filter(pk=audit.pk).update(repairs=True, phase=Phase.REPAIRING, cursor=None)


def keep_time(output: Output, was_interrupted: bool, now: datetime) -> None:
    """Starts a scheduled audit that is due, and restarts one that was interrupted while reading.

    The search engine's cursor may have moved past a page that the interrupted worker never saved.
    """
    if was_interrupted and (audit := output.audits.filter(phase=Phase.READING).first()):
        end(audit, now, "It was interrupted, and has started over.")
        ask(output, audit.cause, audit.repairs, now)
    if output.audit_at and output.audit_at <= now:
        following = output.audit_every and now + output.audit_every
        Output.objects.filter(pk=output.pk, revision=output.revision).update(audit_at=following)
        with contextlib.suppress(NotNow):
            ask(output, SCHEDULED, output.repairs, now)


def at_work(output: Output, now: datetime) -> Audit | None:
    audit = output.audits.exclude(phase=Phase.ENDED).first()
    is_early = audit and audit.phase == Phase.WAITING and now < audit.asked_at + _LONGEST_WAIT
    return None if is_early and deliveries.backlog(output.pk).exists() else audit


def step(audit: Audit, now: datetime) -> None:
    """Does one chunk of the audit's phase, for the phases that make no request to the output."""
    if audit.phase == Phase.WAITING:
        _make_room(audit)
    elif audit.phase == Phase.SEEKING:
        _seek(audit, now)
    else:
        _repair(audit, now)


def _make_room(audit: Audit) -> None:
    """Deletes earlier audits' differences a chunk at a time, then begins reading."""
    earlier = list(audit.output.audits.filter(pk__lt=audit.pk).values_list("id", flat=True))
    old = Difference.objects.filter(audit__among=earlier).values_list("id", flat=True)
    if ids := list(old[: 10 * CHUNK]):
        Difference.objects.filter(id__among=ids).delete()
    else:
        Audit.objects.filter(id__among=earlier[_MOST_KEPT:]).delete()
        _save(audit, phase=Phase.READING)


@dataclass
class Findings:
    """What an audit found in some of an output's documents. `seen` counts them by delivery."""

    found: list[_Found] = field(default_factory=list)
    seen: Counter[int] = field(default_factory=Counter)
    matching: int = 0

    @property
    def faulty_keys(self) -> list[str]:
        return [key for kind, key, *_ in self.found if kind != Kind.FOREIGN]


def judge(audit: Audit, sender: Sender, documents: Sequence[Held]) -> Findings:
    keys = [one_line(held.key)[:500] for held in documents]
    places = [records.document_and_number(held.key) for held in documents]
    owners = {one_line(owner)[:500] for owner, _ in places}
    rows = deliveries.of_output(audit.output_id).filter(key__in=owners)
    read = deliveries.items(audit.output, rows)
    if sender.target.has_passages:
        read = passages.add(audit.output, read, passages.embedding_of(audit.output))
    items = {item.key: item for item in read}
    # Versions are read after the texts, so a text that changed meanwhile is not judged.
    confirmed = deliveries.confirmed(audit.output_id).filter(key__in=owners)
    settled = dict(confirmed.values_list("key", "version"))
    undecided = set(rows.filter(held=True).values_list("key", flat=True))
    findings = Findings()
    for key, held, (owner, number) in zip(keys, documents, places, strict=True):
        item = items.get(owner)
        if owner in undecided or (item and settled.get(owner) != item.version):
            continue
        if item is None or number >= records.count_of(item):
            findings.found.append(_unwanted(key, held, sender))
        else:
            findings.seen[item.delivery_id] += 1
            differing = sender.differing(held, records.record_of(item, number))
            fields = one_line(", ".join(differing))[:300]
            if reason := held.flaw or (fields and f"It differs in: {fields}."):
                findings.found.append((Kind.STALE, key, item.address, reason))
            else:
                findings.matching += 1
    return findings


@transaction.atomic
def record(audit: Audit, findings: Findings, **values: object) -> None:
    free = Delivery.objects.filter(id__among=findings.seen).select_for_update(skip_locked=True)
    rows = [
        (audit.pk, findings.seen[pk] + (earlier if seen_by == audit.pk else 0), pk)
        for pk, seen_by, earlier in free.values_list("id", "audit_id", "audited_records")
    ]
    bulk.update(Delivery, ["audit_id", "audited_records"], rows)
    _note(audit, findings.found, Counter(matching=findings.matching), **values)


@transaction.atomic
def record_late(audit: Audit, sender: Sender, documents: Sequence[Held]) -> None:
    """Takes what a look-up of `unseen_keys` found. Part of a document may have been judged."""
    findings = judge(audit, sender, documents)
    known = audit.differences.filter(key__in=findings.faulty_keys).values_list("key", flat=True)
    noted = set(known)
    findings.found = [one for one in findings.found if one[1] not in noted]
    again = Delivery.objects.filter(id__among=findings.seen, audit_id=audit.pk)
    findings.matching -= sum(again.values_list("audited_records", flat=True)) - len(noted)
    again.update(audited_records=0)
    record(audit, findings)


def record_page(audit: Audit, findings: Findings, cursor: object) -> None:
    record(audit, findings, cursor=cursor, phase=Phase.SEEKING if cursor is None else Phase.READING)


def _unwanted(key: str, held: Held, sender: Sender) -> _Found:
    address = one_line(str(held.body.get(sender.names.get("url", ""), "")))[:2000]
    if key == held.key and sender.is_ours(held):
        return Kind.EXTRA, key, address, "This output wrote it, and it should be gone."
    told = f"{held.flaw} Nothing shows that this output wrote it, so it stays."
    return Kind.FOREIGN, key, address, told.strip()


def unseen_keys(audit: Audit) -> list[str]:
    """The keys that the next step of seeking would report as missing."""
    return [
        records.key_of(row.key, number)
        for row in _following(audit)
        if row.lacking and not row.is_unsettled
        for number in range(row.records)
    ]


def keys_held_wrongly(audit: Audit) -> set[str]:
    held = audit.differences.filter(kind__in=[Kind.STALE, Kind.EXTRA])
    return set(held.values_list("key", flat=True))


class _Sought(NamedTuple):
    """A delivery, of whose `records` the audit has not seen `lacking`."""

    pk: int
    key: str
    records: int
    lacking: int
    is_unsettled: bool

    @property
    def reason(self) -> str:
        if self.lacking == self.records:
            return "The output confirmed it, and no longer has it."
        return f"The output lacks {self.lacking:,} of its {self.records:,} passages."


def _following(audit: Audit) -> list[_Sought]:
    rows = keyset.after(deliveries.of_output(audit.output_id), audit.cursor or 0)
    found = rows.values_list("id", "key", "records", "audit_id", "audited_records", *_UNSETTLED)
    return [
        _Sought(pk, key, count, max(count - seen, 0) if by == audit.pk else count, any(unsettled))
        for pk, key, count, by, seen, *unsettled in found[:CHUNK]
    ]


def _seek(audit: Audit, now: datetime) -> None:
    rows = _following(audit)
    unseen = [row for row in rows if row.lacking]
    absent = {row.pk: row for row in unseen if not row.is_unsettled}
    named = Delivery.objects.filter(id__among=absent).order_by("id")
    found = [
        (Kind.MISSING.value, absent[pk].key, address or "", absent[pk].reason)
        for pk, address in named.values_list("id", "document__address")
    ]
    with transaction.atomic():
        cursor = rows[-1].pk if len(rows) == CHUNK else None
        _note(audit, found, Counter(unjudged=len(unseen) - len(found)), cursor=cursor)
        if cursor is None and audit.repairs and audit.faults:
            _save(audit, phase=Phase.REPAIRING)
        elif cursor is None:
            end(audit, now)


def _repair(audit: Audit, now: datetime) -> None:
    following = keyset.after(audit.differences.all(), audit.cursor or 0)
    if rows := list(following.values_list("id", "kind", "key")[:CHUNK]):
        places = (records.document_and_number(k) for _, kind, k in rows if kind != Kind.FOREIGN)
        highest = {owner: number + 1 for owner, number in sorted(places)}
        deliveries.send_records_again(audit.output_id, highest)
        _save(audit, cursor=rows[-1][0])
    else:
        end(audit, now)


def end(audit: Audit, now: datetime, error: str = "") -> None:
    _save(audit, phase=Phase.ENDED, ended_at=now, cursor=None, error=error)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in audit.counts.items() if count)
    told = f"The audit of {audit.output} has ended: {error or counts or 'no difference'}"
    level = logging.WARNING if error or audit.faults else logging.INFO
    fields = {"output": audit.output.name, "repaired": audit.repairs, **audit.counts}
    log_events.tell("audit_ended", told, level, **fields)


def _note(audit: Audit, found: Sequence[_Found], counts: Counter[str], **values: object) -> None:
    named = []
    for kind, *rest in found:
        counts[kind] += 1
        if kind != Kind.FOREIGN or audit.foreign + counts[kind] <= MOST_FOREIGN_NAMED:
            named.append((audit.pk, str(kind), *rest))
    sums = {str(name): getattr(audit, name) + count for name, count in counts.items()}
    if _save(audit, **sums, **values):
        bulk.insert(Difference, ["audit", "kind", "key", "address", "reason"], named)


def _save(audit: Audit, **values: object) -> bool:
    """Saves the values on the audit. False if an edit of the output has ended the audit."""
    vars(audit).update(values)
    return bool(Audit.objects.filter(pk=audit.pk).exclude(phase=Phase.ENDED).update(**values))
