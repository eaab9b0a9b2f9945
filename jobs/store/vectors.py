"""The vectors, by model and text, and which passages use them.

A vector belongs to no document, so a passage finds it again after a full crawl or a move, and in
another output. One that nothing uses is kept for SPARED, since a moved document may leave its old
address long before a crawl finds the new one.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from jobs.models import Embedding, Vector, VectorUse
from jobs.store import bulk, deliveries, keyset
from jobs.store.deliveries import Item

SPARED = timedelta(days=7)
BYTES_A_NUMBER = 4
_AT_ONCE = 500


class UsedVector(NamedTuple):
    use_id: int
    key: str
    version: int
    start: int
    numbers: bytes


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def _of_texts(model: str, texts: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
    by_digest = {_digest(text): text for text in texts}
    digests = list(by_digest)
    for start in range(0, len(digests), _AT_ONCE):
        rows = Vector.objects.filter(model=model, digest__in=digests[start : start + _AT_ONCE])
        for digest, pk, numbers in rows.values_list("digest", "id", "numbers"):
            yield by_digest[digest], pk, bytes(numbers)


def find(model: str, texts: Collection[str]) -> dict[str, bytes]:
    """The stored vectors of these texts, by text."""
    return {text: numbers for text, _, numbers in _of_texts(model, texts)}


def dimension_of(model: str) -> int | None:
    numbers = Vector.objects.filter(model=model).values_list("numbers", flat=True)[:1]
    return next((len(one) // BYTES_A_NUMBER for one in numbers), None)


@transaction.atomic
def add(embedding: Embedding, by_text: Mapping[str, bytes], now: datetime) -> None:
    _row(embedding).update(embedded=F("embedded") + len(by_text))
    made = [
        Vector(model=embedding.model, digest=_digest(text), numbers=numbers, released_at=now)
        for text, numbers in by_text.items()
    ]
    Vector.objects.bulk_create(sorted(made, key=str), ignore_conflicts=True)


def _row(embedding: Embedding) -> QuerySet[Embedding]:
    return Embedding.objects.filter(pk=embedding.pk, revision=embedding.revision)


def use(embedding: Embedding, items: Sequence[Item], now: datetime) -> None:
    """Makes the stored vectors of these documents' passages the ones that the documents use.

    A passage counts as reused once for each version, unless its vector was made for it.
    """
    if not items:
        return
    texts = {passage.text for item in items for passage in item.passages}
    ids = {text: pk for text, pk, _ in _of_texts(embedding.model, texts)}
    with transaction.atomic():
        # The row's lock also makes an output's uses appear in the order of their ids.
        if not _row(embedding).update(changes=F("changes") + 1):
            return
        versions = deliveries.versions_of(items)
        items = [item for item in items if versions.get(item.delivery_id) == item.version]
        wanted = [
            (item.key, item.version, passage.start, ids[passage.text])
            for item in items
            for passage in item.passages
            if passage.text in ids
        ]
        old = _uses(embedding.output_id, [item.key for item in items])
        before = set(old.values_list("key", "version", "start", "vector"))
        if before == set(wanted):
            return
        kept = {pk for *_, pk in wanted}
        old.delete()
        rows = [(embedding.output_id, *row) for row in wanted]
        bulk.insert(VectorUse, ["output_id", "key", "version", "start", "vector"], rows)
        leaving = {pk for *_, pk in before} - kept
        _lock(kept | leaving)
        Vector.objects.filter(id__among=leaving).update(released_at=now)
        used = Vector.objects.filter(id__among=kept)
        new = used.filter(was_used=False).update(was_used=True, released_at=None)
        used.exclude(released_at=None).update(released_at=None)
        _row(embedding).update(
            reused=F("reused") + len(set(wanted) - before) - new,
            uses=F("uses") + len(wanted) - len(before),
        )


def _lock(ids: Collection[int]) -> None:
    """Outputs share vectors, so they lock them in one order."""
    rows = Vector.objects.filter(id__among=ids).order_by("id").select_for_update()
    list(rows.values_list("id"))


def _uses(output_id: int, keys: Collection[str]) -> QuerySet[VectorUse]:
    return VectorUse.objects.filter(output_id=output_id, key__in=keys)


def release(output_id: int, keys: Collection[str], now: datetime) -> None:
    """These documents use no vectors in this output any more."""
    if keys and (uses := _uses(output_id, keys)).exists():
        with transaction.atomic():
            row = Embedding.objects.filter(output=output_id)
            row.update(changes=F("changes") + 1)
            _lock(ids := list(uses.values_list("vector", flat=True)))
            uses.delete()
            Vector.objects.filter(id__among=ids).update(released_at=now)
            row.update(uses=F("uses") - len(ids))


def prune(now: datetime) -> bool:
    """Deletes some of the vectors that nothing has used for SPARED. False if there were none."""
    old = Vector.objects.filter(released_at__lt=now - SPARED)
    if not old.exists():
        return False
    with transaction.atomic():
        ids = list(old.select_for_update(skip_locked=True).values_list("id", flat=True)[:_AT_ONCE])
        chunk = Vector.objects.filter(id__among=ids)
        chunk.filter(Exists(VectorUse.objects.filter(vector=OuterRef("pk")))).update(
            released_at=None
        )
        chunk.exclude(released_at=None).only("id").delete()
    return bool(ids)


def used_since(embedding: Embedding, last_id: int) -> Iterator[list[UsedVector]]:
    """An output's uses of its present model, in chunks, from the one after `last_id`."""
    rows = VectorUse.objects.filter(output_id=embedding.output_id, id__gt=last_id)
    columns = ("id", "key", "version", "start", "vector__numbers", "vector__model")
    for chunk in keyset.value_chunks(rows, columns, 10 * _AT_ONCE):
        if own := [UsedVector._make(row[:-1]) for row in chunk if row[-1] == embedding.model]:
            yield own
