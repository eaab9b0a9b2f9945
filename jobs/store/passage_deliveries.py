"""The outbox's part in passages: counting an output's records, and waiting for vectors.

Like the rest of the outbox, it skips a row that a batch has locked, which gets a newer version.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F, QuerySet

from jobs.models import Delivery, Output
from jobs.models.output import Restricted
from jobs.policy.access.audience import EVERYONE_KEY
from jobs.store import bulk, deliveries
from jobs.store.deliveries import Item

_AWAITING = "awaits_vectors"


def _rows(items: Sequence[Item]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(id__among=[item.delivery_id for item in items])


def is_filtered_out_for_some(output: Output, item: Item) -> bool:
    return output.restricted == Restricted.FILTERED and item.access != EVERYONE_KEY


def _is_tracked(output: Output, item: Item) -> bool:
    """Whether its `records` and `sent_access` are kept up.

    A restricted document's are even without passages, so that it can stay when a model is added.
    """
    is_needed = bool(item.passages) or is_filtered_out_for_some(output, item)
    return item.document_id is not None and (is_needed or item.sent_access is not None)


def announce(output: Output, items: Sequence[Item]) -> set[str]:
    """Before a request: notes what the output may hold if the request gets only half-way.

    Returns the keys for which that failed, and which must not be sent.
    """
    changing = [
        item
        for item in items
        if _is_tracked(output, item)
        and (len(item.passages) > item.records or item.sent_access not in (item.access, ""))
    ]
    if not changing:
        return set()
    with transaction.atomic():
        current = deliveries.still_current(changing)
        rows = [(item.most_records, "", item.delivery_id) for item in current]
        bulk.update(Delivery, ["records", "sent_access"], rows)
    return {item.key for item in changing} - {item.key for item in current}


@transaction.atomic
def confirm(output: Output, items: Sequence[Item]) -> None:
    """`deliveries.confirm`, with what follows for passages.

    The built-in search takes a document's words whether or not its vectors are there.
    """
    notable = [i for i in items if i.is_interim or i.most_records > 1 or _is_tracked(output, i)]
    current = deliveries.still_current(notable) if notable else []
    outdated = {item.key for item in notable} - {item.key for item in current}
    deliveries.confirm([i for i in items if not (i.is_interim or i.key in outdated)])
    if interim := [item for item in current if item.is_interim]:
        # Its return must be newer than its removal.
        gone = {"records": 1, "sent_access": None, "sent_version": 0, "failures": 0}
        _rows(interim).update(pending=False, awaits_vectors=True, version=F("version") + 1, **gone)
    sent = [item for item in current if item.document_id is not None]
    if not output.is_built_in:
        rows = [(max(len(item.passages), 1), item.access, item.delivery_id) for item in sent]
        bulk.update(Delivery, ["records", "sent_access"], rows)
    elif lacking := [item for item in sent if item.lacks_vectors]:
        _rows(lacking).update(awaits_vectors=True)


@transaction.atomic
def put_off(items: Sequence[Item]) -> None:
    """Takes them out of the backlog until their passages are embedded."""
    _rows(deliveries.still_current(items)).update(pending=False, awaits_vectors=True)


@transaction.atomic
def end_wait(output: Output, items: Sequence[Item]) -> None:
    rows = _rows(deliveries.still_current(items, _AWAITING))
    rows.update(awaits_vectors=False, pending=not output.is_built_in)


@transaction.atomic
def set_aside(item: Item, reason: str) -> None:
    """The model has refused it. It waits until it changes or is resent."""
    _rows(deliveries.still_current([item], _AWAITING)).update(awaits_vectors=False, refusal=reason)


def await_vectors(job_id: int, outputs: Sequence[Output]) -> bool:
    """Whether some of the job's documents wait for the model of one of these outputs."""
    with_model = [output for output in outputs if output.embedding_model]
    rows = Delivery.objects.filter(output__in=with_model, awaits_vectors=True)
    return rows.filter(document__job_id=job_id).exists()
