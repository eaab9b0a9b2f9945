"""The texts of the links to each document, for the built-in search.

A page's own links are one row of `OutgoingTexts`. While the page can be found, they are added up in
`LinkTextCount`. To settle a document is to copy its commonest texts from there to `IncomingTexts`,
which is all that the search reads. Whoever settles a document must deliver it again if its words
have changed. Every write needs the job's lock.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.db.models.functions import Coalesce

from jobs.models import Document, DocumentText, IncomingTexts, LinkTextCount, OutgoingTexts
from jobs.models.document import LASTING_KEY
from jobs.policy.access.rules import UNREAD
from jobs.policy.content.results import Answer
from jobs.policy.pages.link_texts import added_words, commonest
from jobs.store import bulk

_ADD_UP = (
    "(job_id, target_id, text) DO UPDATE "
    "SET pages = jobs_linktextcount.pages + excluded.pages, is_settled = FALSE"
)


def of(document_ids: Collection[int]) -> dict[int, list[str]]:
    """Each document's distinct texts, the commonest first. One without any is left out."""
    if not document_ids:
        return {}
    sql = f"SELECT document_id, texts FROM jobs_incomingtexts WHERE {bulk.among('document_id')}"
    return {pk: texts.split("\n") for pk, texts in bulk.query(sql, bulk.numbers(document_ids))}


def packed(texts: Mapping[str, Iterable[str]], ids: Mapping[str, int], page_id: int) -> str:
    """A page's `link_texts` as they are stored. `ids` gives the document of each address."""
    others = ((pk, texts[a]) for a in texts if (pk := ids.get(a, page_id)) != page_id)
    return "\n".join(sorted({f"{pk} {text}" for pk, said in others for text in said}))


def on_pages(page_ids: Collection[int]) -> dict[int, str]:
    """What is stored for these pages, as `packed` gives it."""
    return dict(OutgoingTexts.objects.filter(document__among=page_ids).values_list("pk", "links"))


def recount(job_id: int, pages: Collection[Document], read: Mapping[int, str]) -> set[int]:
    """Counts the links of the pages that can be found now, and no longer those of the others.

    `read` gives the packed links of those among them that have just been read. Returns the targets
    of the pages that have stopped counting.
    """
    rows = bulk.query(
        "SELECT document_id, is_counted, links FROM jobs_outgoingtexts "
        f"WHERE {bulk.among('document_id')}",
        bulk.numbers(page.pk for page in pages),
    )
    stored = {pk: (bool(is_counted), links) for pk, is_counted, links in rows}
    gained: list[str] = []
    lost: list[str] = []
    silenced, outdated, written = set(), [], []
    for page in pages:
        was_counted, before = stored.get(page.pk, (False, ""))
        links = read.get(page.pk, before) if page.indexed or page.answer == Answer.PAGE else ""
        counts = bool(links) and page.indexed and page.rule_id == UNREAD
        if (counts, links) == (was_counted, before):
            continue
        if was_counted:
            lost += before.split("\n")
            if not (page.indexed and page.rule_id == UNREAD):
                silenced |= {int(line.partition(" ")[0]) for line in before.split("\n")}
        gained += links.split("\n") if counts else []
        outdated += [page.pk] if before else []
        written += [(page.pk, counts, links)] if links else []
    if outdated:
        OutgoingTexts.objects.filter(document__among=outdated).delete()
    bulk.load("jobs_outgoingtexts", ["document_id", "is_counted", "links"], written)
    _add_up(job_id, gained, lost)
    return silenced


def _add_up(job_id: int, gained: Iterable[str], lost: Iterable[str]) -> None:
    changes = Counter(gained)
    changes.subtract(lost)
    split = ((line.partition(" "), change) for line, change in changes.items() if change)
    rows = [(job_id, int(pk), text, change) for (pk, _, text), change in split]
    bulk.insert(LinkTextCount, ["job", "target_id", "text", "pages"], rows, _ADD_UP)


def forget_uncounted(page_ids: Collection[int]) -> None:
    """For pages that lose their text. `recount` sees to those that were indexed."""
    if page_ids:
        OutgoingTexts.objects.filter(document__among=page_ids, is_counted=False).delete()


def erase(document_ids: Collection[int]) -> None:
    """For documents of one job that are about to be deleted."""
    own = OutgoingTexts.objects.filter(document__among=document_ids)
    if rows := list(own.filter(is_counted=True).values_list("document__job", "links")):
        _add_up(rows[0][0], (), (line for _, links in rows for line in links.split("\n")))
    own.delete()
    IncomingTexts.objects.filter(document__among=document_ids).delete()


def counts_of(job_id: int) -> QuerySet[LinkTextCount]:
    return LinkTextCount.objects.filter(job_id=job_id)


def unsettled_targets(job_id: int, most: int) -> list[int]:
    rows = counts_of(job_id).filter(is_settled=False).order_by("target_id")
    return list(rows.values_list("target_id", flat=True).distinct()[:most])


def targets_that_lost_a_text(job_id: int) -> set[int]:
    """Of those that are not settled yet."""
    rows = counts_of(job_id).filter(is_settled=False, pages=0)
    return set(rows.values_list("target_id", flat=True))


def mark_settled(job_id: int, target_ids: Collection[int]) -> set[int]:
    """Returns the documents that these targets' texts count for. The caller must settle them."""
    rows = counts_of(job_id).filter(target_id__among=target_ids)
    heirs = set(rows.values_list(Coalesce("heir_id", "target_id"), flat=True).distinct())
    rows.filter(pages=0).delete()
    rows.filter(is_settled=False).update(is_settled=True)
    return heirs


def with_doubtful_heirs(job_id: int) -> QuerySet[Document]:
    """The documents whose texts may count for another document than they should."""
    onward = Case(
        When(indexed=True, then=None), When(answer=Answer.REDIRECT, then="points_to"),
        default=F("copy_of"),
    )  # fmt: skip
    is_right = Document.objects.filter(
        pk=OuterRef("heir_id"), key=OuterRef(OuterRef("onward")), indexed=True
    )
    wrong = counts_of(job_id).filter(~Exists(is_right), target_id=OuterRef("pk"))
    passed_on = counts_of(job_id).filter(heir_id__isnull=False).values("target_id")
    found: QuerySet[Document] = (
        Document.objects.filter(job_id=job_id)
        .alias(onward=onward)
        .filter(Q(Exists(wrong), onward__isnull=False) | Q(onward=None, pk__in=passed_on))
    )
    return found


def pass_on(job_id: int, heirs: Mapping[int, int | None]) -> set[int]:
    """Has each target's texts count for its heir, or with None for itself.

    Returns the documents that have lost texts by that. The caller must settle them.
    """
    rows = counts_of(job_id).filter(target_id__among=heirs)
    moved = [
        (pk, target, heir)
        for pk, target, heir in rows.values_list("id", "target_id", "heir_id")
        if heir != heirs[target]
    ]
    changes = [(heirs[target], False, pk) for pk, target, _ in moved]
    bulk.update(LinkTextCount, ["heir_id", "is_settled"], changes)
    return {heir or target for _, target, heir in moved}


class Settled(NamedTuple):
    """The lasting keys of the documents now found by other words, and by fewer of the old ones."""

    reworded: list[int]
    narrowed: list[int]


def settle(job_id: int, document_ids: Collection[int]) -> Settled:
    indexed = Document.objects.filter(id__among=document_ids, indexed=True)
    rows = indexed.values_list("id", LASTING_KEY, "job")
    keys = {pk: key for pk, key, job in rows if job == job_id}
    changes = refresh(job_id, keys)
    titles = DocumentText.objects.filter(document__among=changes).values_list("pk", "title")
    settled = Settled([], [])
    for pk, title in titles if changes else ():
        before, after = (added_words(texts, title) for texts in changes[pk])
        if before != after:
            settled.reworded.append(keys[pk])
        if before - after:
            settled.narrowed.append(keys[pk])
    return settled


def refresh(
    job_id: int, indexed: Collection[int], unindexed: Collection[int] = ()
) -> dict[int, tuple[list[str], list[str]]]:
    """Settles without comparing words. Returns the old and new texts where they differ."""
    columns = "text, pages FROM jobs_linktextcount WHERE job_id = %s AND pages > 0"
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for pk, text, pages in bulk.query(
        f"SELECT target_id, {columns} AND heir_id IS NULL AND {bulk.among('target_id')} UNION ALL "
        f"SELECT heir_id, {columns} AND {bulk.among('heir_id')}",
        *(job_id, bulk.numbers(indexed)) * 2,
    ):
        counts[pk][text] = counts[pk].get(text, 0) + pages
    stored = of([*indexed, *unindexed])
    both = ((pk, stored.get(pk, []), commonest(counts[pk])) for pk in {*stored, *counts})
    changes = {pk: (before, after) for pk, before, after in both if before != after}
    if outdated := changes.keys() & stored.keys():
        IncomingTexts.objects.filter(document__among=outdated).delete()
    rows = [(pk, "\n".join(after)) for pk, (_, after) in sorted(changes.items()) if after]
    bulk.load("jobs_incomingtexts", ["document_id", "texts"], rows)
    return changes
