"""The version before each document's last change, compressed. Unchanged documents have none."""

import json
import zlib
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.models import PreviousText, ReplacedVersion
from jobs.policy.content.results import Page

# A longer text is compressed less well, and four times as fast.
_LONG = 200_000


class EarlierVersion(NamedTuple):
    replaced_at: datetime
    title: str
    text: str


def keep(stored: Mapping[int, Page], new: Mapping[int, Page], now: datetime) -> None:
    """Keeps the stored texts that are about to be replaced by other words. Both go by document id.

    A text that an earlier release has read differs in how it was read, so it is not kept.
    """
    changed = {
        pk: old
        for pk, old in stored.items()
        if pk in new and (old.title, old.text) != (new[pk].title, new[pk].text)
    }
    if not changed:
        return
    comparable = {pk: old for pk, old in changed.items() if old.extraction == new[pk].extraction}
    earlier = PreviousText.objects.filter(document__among=changed)
    earlier.filter(Q(is_superseded=True) | ~_may_be_taken_back()).delete()
    earlier.update(is_superseded=True)
    PreviousText.objects.bulk_create(
        PreviousText(document_id=pk, replaced_at=now, packed=_packed(old))
        for pk, old in comparable.items()
    )


def _packed(page: Page) -> bytes:
    whole = json.dumps([page.title, page.text], ensure_ascii=False).encode()
    return zlib.compress(whole, 1 if len(whole) > _LONG else 6)


def _may_be_taken_back() -> Exists:
    return Exists(ReplacedVersion.objects.filter(document=OuterRef("document")))


def take_back(ids: Collection[int]) -> None:
    """For documents whose `ReplacedVersion` is being restored: an error page was no change."""
    theirs = PreviousText.objects.filter(document__among=ids)
    undone = ReplacedVersion.objects.filter(
        document=OuterRef("document"), replaced_at__lte=OuterRef("replaced_at")
    )
    theirs.filter(Exists(undone), is_superseded=False).delete()
    later = PreviousText.objects.filter(document=OuterRef("document"), is_superseded=False)
    theirs.filter(~Exists(later)).update(is_superseded=False)


def superseded_for_good() -> QuerySet[PreviousText]:
    return PreviousText.objects.filter(~_may_be_taken_back(), is_superseded=True)


def forget(ids: Collection[int]) -> None:
    if ids:
        PreviousText.objects.filter(document__among=ids).delete()


def of(document_id: int) -> EarlierVersion | None:
    row = PreviousText.objects.filter(document=document_id, is_superseded=False).first()
    if row is None:
        return None
    return EarlierVersion(row.replaced_at, *json.loads(zlib.decompress(row.packed)))
