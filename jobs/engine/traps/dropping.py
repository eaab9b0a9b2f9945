"""Dropping needless parts of addresses. `policy.scope.needless_parts` says what counts as proof.

A part that is dropped joins the source's `Identity`, and `merging` then joins the known documents.
"""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from operator import itemgetter

from jobs.engine.core.profiles import read_profile
from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents.link_discovery import Outlinks
from jobs.models import AddressFamily, ContentSource, Document
from jobs.models.job import ChoreKind
from jobs.policy.addresses.identity import Identity, NeedlessPart
from jobs.policy.scope import needless_parts
from jobs.policy.scope.families import Family, FamilyKind
from jobs.policy.scope.hops import LinkKind
from jobs.policy.scope.needless_parts import PartEvidence, PartInQuestion
from jobs.policy.scope.traps import FamilyState
from jobs.store import documents, families, links
from jobs.store.families import Families

PART_MATTERS = "a part of its addresses is no longer dropped"

_MOST_PARTS = 50
_MOST_PAIRS_A_BATCH = 12
_MOST_COMPARED = 20_000
_MOST_READ_AGAIN = 1000
_IS_OPEN = (FamilyState.WATCHED, FamilyState.CUT)


def learn(
    work: UnitOfWork,
    known: Families,
    pages: Iterable[Document],
    equals: Mapping[int, Mapping[int, str]],
) -> None:
    """Compares new pages with their `equals`, which are ids and addresses by content key."""
    identity, pairs = work.profile.scope.identity, []
    for document in pages:
        if (key := document.content_key) is not None and len(equals[key]) > 1:
            own = identity.of(document.address)
            found = (
                (parts, pk)
                for pk, address in equals[key].items()
                if (parts := needless_parts.differences(own, identity.of(address)))
            )
            if best := min(found, key=lambda pair: _rank(pair[0]), default=None):
                pairs.append((document, key, *best))
    known.read(_family(part).key for _, _, parts, _ in pairs for part in parts)
    grown: dict[str, tuple[AddressFamily, PartInQuestion]] = {}
    compared = 0
    for document, key, parts, other_id in pairs:
        rows = [known.row(_family(part)) for part in parts]
        evidence = [
            asdict(PartEvidence(**row.evidence).with_pair(part, document.address, key))
            for row, part in zip(rows, parts, strict=True)
        ]
        if evidence == [row.evidence for row in rows] or any(r.state not in _IS_OPEN for r in rows):
            continue
        if (compared := compared + 1) > _MOST_PAIRS_A_BATCH:
            break
        if _link_alike(_also(identity, [part.dropped for part in parts]), document, other_id):
            for row, part, shown in zip(rows, parts, evidence, strict=True):
                row.evidence, row.sample = shown, document.address
                grown[part.label] = row, part
    for row, part in grown.values():
        _conclude(work, row, part, equals)


def _rank(parts: Sequence[PartInQuestion]) -> tuple[bool, int]:
    """Random ids are the likeliest to be needless, and one part is likelier than two."""
    return not all(needless_parts.is_id(v) for part in parts for v in part.values), len(parts)


def _family(part: PartInQuestion) -> Family:
    return Family.of(FamilyKind.NEEDLESS, part.label)


def _also(identity: Identity, parts: Iterable[NeedlessPart]) -> Identity:
    return replace(identity, needless_parts=(*identity.needless_parts, *parts))


def _link_alike(identity: Identity, document: Document, other_id: int) -> bool:
    own, others = (
        {identity.of(link) for link in (document.address, *families.linked_addresses(pk))}
        for pk in (document.pk, other_id)
    )
    return own == others


def _conclude(
    work: UnitOfWork,
    row: AddressFamily,
    question: PartInQuestion,
    equals: Mapping[int, Mapping[int, str]],
) -> None:
    """Drops the part if the evidence is enough, and what was read lately does not contradict it."""
    evidence, identity = PartEvidence(**row.evidence), work.profile.scope.identity
    before = next((p for p in identity.needless_parts if p.label == question.label), None)
    part = evidence.conclusion(question)
    if part is None or len(identity.needless_parts) >= _MOST_PARTS:
        return
    if before and part == before._replace(kept=()):
        return
    newest_first = documents.of_job(work.job.pk).order_by("-id")
    latest = list(newest_first.values_list("id", "address", "content_key")[:_MOST_COMPARED])
    pages = {address: key for _, address, key in latest if key is not None}
    pages |= {address: key for key, found in equals.items() for address in found.values()}
    wider = _also(identity, [part])
    # Only an id may be wrong about a few pages, whose text changes with every request.
    contrary, agreeing = needless_parts.contradictions(wider, pages.items())
    chosen = _chosen_so_far(identity, part, {pk: address for pk, address, _ in latest})
    kept = before.kept if before else ()
    also_kept = sorted(chosen.union(contrary).difference(kept))
    most = needless_parts.MOST_KEPT if evidence.are_ids else 0
    if len(also_kept) > most or len(set(contrary) - chosen) > agreeing // 2:
        row.state = row.state if before else FamilyState.CLEARED.value
        return
    row.state, row.cut_at = FamilyState.CUT.value, work.now
    _put(work, part.label, part._replace(kept=(*kept, *also_kept)))


def _chosen_so_far(identity: Identity, part: NeedlessPart, known: Mapping[int, str]) -> set[str]:
    """The addresses, less the part, among which the stored links of a page choose by its value.

    The pages that they lead to may be unread, and so cannot yet show that they differ.
    """
    plain = Identity(identity.dropped_parameters)
    bare = needless_parts.without(part, {pk: plain.of(address) for pk, address in known.items()})
    joined = set(needless_parts.choices(bare.values()))
    children = [pk for pk, address in bare.items() if address in joined]
    return {
        address
        for _, of_page in groupby(links.held_into(children), itemgetter(0))
        for address in needless_parts.choices(bare[child] for _, child in of_page)
    }


def store_part(work: UnitOfWork, label: str, part: NeedlessPart | None) -> None:
    """Sets or removes the source's needless part with this label."""
    others = [p for p in work.profile.scope.identity.needless_parts if p.label != label]
    parts = [*others, part] if part else others
    ContentSource.objects.filter(pk=work.job.source_id).update(needless_parts=parts)


def _put(work: UnitOfWork, label: str, part: NeedlessPart | None) -> None:
    """Like `store_part`, in the middle of a batch."""
    store_part(work, label, part)
    work.job.revision, work.profile = uuid.uuid4(), read_profile(work.job)
    work.add_chore(ChoreKind.SEED)
    work.add_chore(ChoreKind.RESCOPE)


def keep_what_is_chosen(work: UnitOfWork, pages: Sequence[Outlinks]) -> None:
    """Stops dropping a part where a page's links choose by it, since it matters there."""
    identity = work.profile.scope.identity
    for part in identity.needless_parts:
        plain = Identity(identity.dropped_parameters)
        chosen = {
            bare
            for page in pages
            if page.kind != LinkKind.REDIRECT
            for bare in needless_parts.chosen_by(part, map(plain.of, page.addresses))
        }
        if not chosen:
            continue
        kept = (*part.kept, *sorted(chosen))
        is_refuted = len(kept) > needless_parts.MOST_KEPT
        if is_refuted:
            row = work.job.families.filter(key=Family.of(FamilyKind.NEEDLESS, part.label).key)
            row.update(state=FamilyState.CLEARED, cut_at=None)
            work.job.full_crawl_cause = work.job.full_crawl_cause or PART_MATTERS
        _read_links_again(work, [identity.key(address) for address in chosen])
        _put(work, part.label, None if is_refuted else part._replace(kept=kept))


def _read_links_again(work: UnitOfWork, keys: Sequence[int]) -> None:
    """Has the next check download the pages that link to these documents."""
    joined = [known.id for known in documents.by_key(work.job.pk, keys).values()]
    parents = links.parents(joined).values_list("id", flat=True)
    Document.objects.filter(id__among=list(parents[:_MOST_READ_AGAIN])).update(generation=None)
