"""What a search shows of an entry: its marked title, a snippet, and the section that matched."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import NamedTuple
from urllib.parse import quote

from jobs.models import DocumentText, SearchEntry
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import is_web
from jobs.policy.content.structure import Section
from jobs.policy.search import snippets
from jobs.policy.search.filters import day_of
from jobs.policy.search.query import Clause, Query
from jobs.policy.search.scoring import searched
from jobs.policy.search.snippets import Piece
from jobs.store.search import equal_files, fulltext
from jobs.store.search.equal_files import OtherPlaces
from jobs.store.search.view import IndexView


class SearchHit(NamedTuple):
    """`link` is the address with the anchor of `section`, or of the PDF's `page`, if it has one.

    `missing` holds the typed words that the document lacks.
    """

    document_id: int
    source: str
    address: str
    title: list[Piece]
    snippet: list[Piece]
    elsewhere: OtherPlaces
    link: str
    section: str
    page: int | None
    missing: list[str]
    date: date | None
    file_type: str

    @property
    def is_on_the_web(self) -> bool:
        return is_web(self.address)


def shown(
    view: IndexView,
    query: Query,
    entry_ids: Sequence[int],
    lesser: Collection[int],
    passages: Mapping[int, int],
) -> list[SearchHit]:
    """`lesser` entries lack a word. `passages` gives where some entries are near in meaning."""
    entries = SearchEntry.objects.defer("filters").in_bulk(entry_ids)
    texts = DocumentText.objects.defer("link_text").in_bulk(
        [entry.document_id for entry in entries.values()]
    )
    keys = {pk: entry.file_key for pk, entry in entries.items() if entry.file_key is not None}
    names = {job: name for job, (_, name) in view.sources.items()}
    elsewhere = equal_files.other_places(view.visible, keys, names)
    missing = _missing(query, [pk for pk in entry_ids if pk in lesser])
    parts, hits = query.parts, []
    for entry in (entries[pk] for pk in entry_ids if pk in entries):
        stored = texts.get(entry.document_id) or DocumentText()
        snippet, section = _excerpt(stored, parts, passages.get(entry.pk), entry.pk in lesser)
        hits.append(
            SearchHit(
                document_id=entry.document_id,
                source=names[entry.job_id],
                address=entry.address,
                title=snippets.highlight(entry.title or readable(entry.address), parts),
                snippet=snippet,
                elsewhere=elsewhere.get(entry.file_key, OtherPlaces()),
                link=_link(entry.address, section),
                section=section["heading"] if section else "",
                page=section["page"] if section else None,
                missing=missing.get(entry.pk, []),
                date=day_of(stored.properties.get("date")),
                file_type=str(stored.properties.get("type", "")),
            )
        )
    return hits


def _missing(query: Query, entry_ids: Sequence[int]) -> dict[int, list[str]]:
    missing: dict[int, list[str]] = {pk: [] for pk in entry_ids}
    for clause in query.needed if entry_ids else ():
        holding = fulltext.index().matching([clause.alternatives])
        for pk in missing.keys() - holding.holders_among(entry_ids):
            missing[pk].append(clause.typed)
    return missing


def _excerpt(
    stored: DocumentText, parts: Sequence[Clause], passage: int | None, is_lesser: bool
) -> tuple[list[Piece], Section | None]:
    """A document whose title holds the whole query is a hit as a whole, and names no section."""
    text, title = searched(stored.text, stored.properties), f"{stored.title}\n"
    top = len(title) if text.startswith(title) else 0
    body = text[top:]
    sections = [Section(**{**one, "start": one["start"] - top}) for one in stored.sections]
    is_named = bool(parts) and snippets.held_by(stored.title, parts) > len(parts) - 1
    place = None
    if parts and not (is_lesser and passage):
        places = [] if is_named else [one for one in sections if one["start"] >= 0]
        place = snippets.best_place(body, parts, places)
    if place is None and passage is not None:
        place = max(passage - top, 0)
    if place is None:
        return snippets.snippet(body, parts, 0), None
    section = snippets.section_at(place, sections)
    earliest = max(section["start"], 0) if section else 0
    snippet = snippets.snippet(body, parts, place, earliest)
    is_whole = is_named or not section or section["start"] < 0 or top + place >= len(stored.text)
    return snippet, None if is_whole else section


def _link(address: str, section: Section | None) -> str:
    """An application's route takes the place of any anchor."""
    if not section or not section["anchor"] or not is_web(address) or "#" in address:
        return address
    return f"{address}#{quote(section['anchor'], safe='=:/?@!$&()*+,;')}"
