"""Putting the best matches in order, by scoring their stored texts."""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import F
from django.db.models.functions import Left

from jobs.models import DocumentText, SearchEntry
from jobs.policy.content.properties import Properties
from jobs.policy.content.structure import headings
from jobs.policy.search.query import Clause, Query
from jobs.policy.search.scoring import Fields, Scorer, path_of, rarity, searched
from jobs.store import bulk, link_texts
from jobs.store.search import fulltext

# Of a longer text only the start is scored. The rest is still found.
_SCORED_CHARACTERS = 200_000
_MOST_COUNTED = 50_000


def fields_of(
    address: str, title: str, text: str, structure: str, properties: Properties, links: list[str]
) -> Fields:
    return Fields(
        title, headings(text, structure), path_of(address), links, searched(text, properties)
    )


def rarities(query: Query, documents: int) -> dict[Clause, float]:
    """The weight of each part of the query, from how many of all entries hold it."""
    if len(parts := query.parts) < 2:
        return dict.fromkeys(parts, 1.0)
    holders = {
        part: len(fulltext.index().matching([part.alternatives]).first("1", _MOST_COUNTED))
        for part in parts
    }
    return {part: rarity(count, max(documents, count)) for part, count in holders.items()}


def in_order(entry_ids: Sequence[int], scorer: Scorer) -> list[int]:
    """Equal scores keep their order. An entry whose text has just been removed comes last."""
    if len(entry_ids) < 2:
        return list(entry_ids)
    stored = stored_fields(entry_ids)
    scores = dict(zip(stored, scorer.scores(list(stored.values())), strict=True))
    names = {pk: scorer.names_held(fields) for pk, fields in stored.items()}
    return sorted(entry_ids, key=lambda pk: (-names.get(pk, 0), -scores.get(pk, 0)))


def stored_fields(entry_ids: Collection[int]) -> Mapping[int, Fields]:
    entries = SearchEntry.objects.filter(id__among=entry_ids)
    by_document = {row[0]: row[1:] for row in entries.values_list("document_id", "id", "address")}
    links = link_texts.of(by_document)
    # SQLite's SQL cannot cut a compressed text.
    whole_or_start = F("text") if bulk.is_sqlite() else Left("text", _SCORED_CHARACTERS)
    stored = DocumentText.objects.filter(document__among=by_document).values_list(
        *("document_id", Left("link_text", _SCORED_CHARACTERS)),
        *("title", whole_or_start, "structure", "properties"),
    )
    found = {}
    for pk, link_text, title, text, structure, properties in stored.iterator(chunk_size=20):
        entry_id, address = by_document[pk]
        text = text[:_SCORED_CHARACTERS]
        fields = fields_of(address, title, text, structure, properties, links.get(pk, []))
        found[entry_id] = fields._replace(link_text=link_text or "")
    return found
