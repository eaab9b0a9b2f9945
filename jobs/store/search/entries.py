"""Putting documents into the built-in search, and taking them out."""

from collections.abc import Collection, Mapping, Sequence

from django.db import transaction

from jobs.models import Document, Job, SearchEntry
from jobs.models.job import ChoreKind
from jobs.models.output import BUILT_IN
from jobs.policy.access.rules import REFUSED
from jobs.policy.search.equal_files import file_key
from jobs.policy.search.filters import comparable
from jobs.policy.search.languages import language_of
from jobs.store import bulk, deliveries, link_texts
from jobs.store.deliveries import Item
from jobs.store.search import fulltext, vocabulary
from jobs.store.search.scores import fields_of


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
        f"(SELECT 1 FROM jobs_searchwords w WHERE w.{fulltext.index().key} = e.id)"
    )
    return {pk for (pk,) in rows}


def apply(items: Sequence[Item]) -> None:
    wanted = {item.document_id: item for item in items if item.document_id is not None}
    links, words, texts = link_texts.of(wanted), {}, []
    for pk, i in wanted.items():
        fields = fields_of(i.address, i.title, i.text, i.structure, i.properties, links.get(pk, []))
        words[i.key] = fulltext.index().columns(pk, fields)
        language = language_of(f"{i.title} {i.text[:5000]}", str(i.properties.get("language", "")))
        texts += [(language, text) for text in (i.title, fields.path, *fields.links, fields.text)]
    keys, new_words = _file_keys(items), vocabulary.NewWords(texts)
    with transaction.atomic():
        _replace(deliveries.still_current(items), words, keys)
        new_words.store()


def _file_keys(items: Sequence[Item]) -> dict[str, int | None]:
    """By output key."""
    found = Document.objects.filter(id__among={item.document_id for item in items} - {None})
    sizes = dict(found.values_list("id", "size"))
    return {
        item.key: file_key(item.address, sizes[item.document_id], item.title, item.text)
        for item in items
        if item.document_id in sizes
    }


def _replace(
    items: Sequence[Item], words: Mapping[str, fulltext.Columns], keys: Mapping[str, int | None]
) -> None:
    entries = SearchEntry.objects.filter(key__in=[item.key for item in items])
    if outdated := list(entries.values_list("id", flat=True)):
        fulltext.index().delete(outdated)
        SearchEntry.objects.filter(id__among=outdated).delete()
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
