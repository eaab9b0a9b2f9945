"""Promoted results: which of them a query brings up, and who may be shown each."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Q

from jobs.engine.core import address_lookup
from jobs.engine.core.address_lookup import AddressMatch
from jobs.engine.core.profiles import profile_of
from jobs.models import Document, Job, PromotedResult, SearchEntry
from jobs.policy.access.audience import Audience
from jobs.policy.access.rules import REFUSED
from jobs.policy.addresses.urls import is_web, route_of
from jobs.policy.scope.crawl_rules import Action
from jobs.policy.search.curation import query_key
from jobs.store.deliveries import output_key
from jobs.store.visibility import Visibility

MOST_SHOWN = 5


class Promotion(NamedTuple):
    """`document_id`: of the indexed document at its address, if there is one.

    `stands_for`: the documents that would repeat it as hits.
    """

    title: str
    address: str
    description: str
    document_id: int | None = None
    stands_for: frozenset[int] = frozenset()

    @property
    def is_on_the_web(self) -> bool:
        return is_web(self.address)


def save(result: PromotedResult) -> None:
    same = PromotedResult.objects.filter(pk=result.pk, address=result.address)
    was_before = same.filter(was_in_a_source=True).exists()
    result.was_in_a_source = was_before or bool(_deciding(places_of(result.address)))
    result.triggers = "".join(f"\n{query_key(query)}\n" for query in result.queries)
    result.save()


def audience_of(result: PromotedResult) -> str:
    """A sentence for the administrator."""
    places = _deciding(places_of(result.address))
    if any(document and document.indexed for _, _, document in places):
        return "It is shown to those who may find its document."
    if any(job.source.audience_in_force.rule is None for job, _, _ in places):
        return "Only administrators see it until a document with its address is indexed."
    if places:
        return "Its address is not indexed, so it is shown to the audience of its content source."
    if result.was_in_a_source or not is_web(result.address):
        return "Only administrators see it, since no content source says who may open it."
    return f"It is shown to everyone who {'searches' if result.for_visitors else 'signs in'}."


def shown_for(
    keys: Collection[str], visible: Visibility, is_visitor: bool, source_ids: Collection[int] | None
) -> list[Promotion]:
    """For a query with any of these keys. A search in some sources gets only their results."""
    triggered = Q(pk__in=[])
    for key in keys:
        triggered |= Q(triggers__contains=f"\n{key}\n")
    shown: list[Promotion] = []
    for result in PromotedResult.objects.filter(triggered):
        places = places_of(result.address)
        is_within = source_ids is None or any(one.job.source_id in source_ids for one in places)
        promotion = _as_shown(result, places, visible, is_visitor) if is_within else None
        if promotion and not any(promotion.document_id in one.stands_for for one in shown):
            shown.append(promotion)
        if len(shown) == MOST_SHOWN:
            break
    return shown


def places_of(address: str) -> list[AddressMatch]:
    """The sources that the address belongs to, each with the document that it leads to there.

    A source that merely has a link to the address is none of them. One that the address redirects
    into is.
    """
    places = _own_places(address)
    ends = {document.address for _, _, document in places if document and not document.indexed}
    return places + [place for end in sorted(ends - {address}) for place in _own_places(end)]


def _own_places(address: str) -> list[AddressMatch]:
    found = address_lookup.find(address if route_of(address) else address.partition("#")[0])
    return [
        AddressMatch(job, own, document and _final(document))
        for job, own, document in found
        if not document or document.in_scope or profile_of(job).scope.names(own)
    ]


def _final(document: Document) -> Document:
    """One that was refused may point to a login page, which everyone finds."""
    return document if document.rule_id == REFUSED else address_lookup.indexed_for(document)


def _deciding(places: list[AddressMatch]) -> list[AddressMatch]:
    """A public source vouches only for its scope. A restricted one guards its whole server."""
    return [
        AddressMatch(job, own, document)
        for job, own, document in places
        if job.source.audience_in_force.kind != Audience.EVERYONE
        or (document.indexed or document.in_scope if document else _is_in_scope(job, own))
    ]


def _is_in_scope(job: Job, address: str) -> bool:
    return profile_of(job).scope.judge(address).action != Action.EXCLUDE


def _as_shown(
    result: PromotedResult, places: list[AddressMatch], visible: Visibility, is_visitor: bool
) -> Promotion | None:
    promotion = Promotion(result.title, result.address, result.description)
    indexed = [(job, document) for job, _, document in places if document and document.indexed]
    if opened := [(job, document) for job, document in indexed if _sees(visible, document)]:
        keys = [output_key(job.source.uuid, document.lasting_key) for job, document in opened]
        ids = {document.pk for _, document in opened} | _equal_files(keys)
        return promotion._replace(document_id=opened[0][1].pk, stands_for=frozenset(ids))
    if indexed:
        is_shown = False
    elif deciding := _deciding(places):
        is_shown = all(_would_see(visible, place) for place in deciding)
    else:
        is_outside = promotion.is_on_the_web and not result.was_in_a_source
        is_shown = is_outside and (result.for_visitors or not is_visitor)
    return promotion if is_shown or visible.reader.sees_everything else None


def _sees(visible: Visibility, document: Document) -> bool:
    return visible.allows(document.job_id, document.rule_id)


def _would_see(visible: Visibility, place: AddressMatch) -> bool:
    """For an address that is not indexed. Only a source's audience as a whole can vouch for it."""
    is_in_audience = place.job.pk in visible.whole_jobs
    return is_in_audience and (place.document is None or _sees(visible, place.document))


def _equal_files(keys: Collection[str]) -> set[int]:
    files = SearchEntry.objects.filter(key__in=keys, file_key__isnull=False).values("file_key")
    return set(SearchEntry.objects.filter(file_key__in=files).values_list("document_id", flat=True))
