"""Cutting a family of addresses, and letting its addresses in again."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import AddressFamily, Document
from jobs.policy.content.results import Answer
from jobs.policy.scope import traps
from jobs.policy.scope.crawl_rules import Action, Verdict
from jobs.policy.scope.families import FamilyKind
from jobs.policy.scope.traps import FamilyState
from jobs.store import bulk, families, frontier, graph

_MOST_LOOKED_AT_AGAIN = 20
_MOST_LET_IN = 500


def _refusal(kind: str) -> Verdict:
    return Verdict(Action.EXCLUDE, traps.reason(FamilyKind(kind)), is_trap=True)


def _refuse(ids: Collection[int], kind: str) -> None:
    """They have not been read, so no other document's place in the scope rests on them."""
    action, reason, *_ = _refusal(kind)
    Document.objects.filter(id__among=ids).update(
        verdict=action.value, verdict_reason=reason, is_trap=True, in_scope=False
    )


def cut(work: UnitOfWork, row: AddressFamily, spared: Collection[int]) -> None:
    """Stops following the family. What has been read of it stays, and is checked as before.

    `spared` holds the ids that this batch has read or acquitted, which is not yet written.
    """
    row.state, row.cut_at = FamilyState.CUT.value, work.now
    # A new revision makes fetching workers drop the addresses that they have loaded.
    work.job.revision = uuid.uuid4()
    unread = families.suspects(work.job.pk, row.key, are_cut=False).filter(
        answer=Answer.NONE, new_redirect=None, is_start=False, is_sitemap=False
    )
    ids = set(unread.exclude(verdict=Action.EXCLUDE).values_list("id", flat=True))
    _refuse(ids.difference(spared), row.kind)


def admit_or_refuse(work: UnitOfWork, suspects: Mapping[int, AddressFamily]) -> None:
    """Applies their families' states to new suspects, given by document id."""
    of_cut = {pk: row.kind for pk, row in suspects.items() if row.state == FamilyState.CUT}
    for kind in set(of_cut.values()) - {FamilyKind.REPEATS}:  # the scope has refused those
        _refuse([pk for pk in of_cut if of_cut[pk] == kind], kind)
    repeating = (pk for pk, row in suspects.items() if row.kind == FamilyKind.REPEATS)
    if lifted := [pk for pk in repeating if pk not in of_cut]:
        _let_in(work, Document.objects.filter(id__among=lifted), allows_repeats=True)


def relieve(row: AddressFamily, may_reopen: bool) -> None:
    """Notes that the family has led to something new."""
    if row.state == FamilyState.WATCHED:
        row.strain = 0 if row.cut_at is None else traps.PATIENCE - traps.SECOND_PATIENCE
    elif may_reopen and row.state == FamilyState.CUT and row.kind != FamilyKind.REPEATS:
        _reopen(row)


def _reopen(row: AddressFamily) -> None:
    row.state, row.strain = FamilyState.WATCHED.value, traps.PATIENCE - traps.SECOND_PATIENCE


def acquit(work: UnitOfWork, ids: Collection[int]) -> None:
    """Clears suspects that a trusted link leads to. An address with repeats stays what it is."""
    found = Document.objects.filter(id__among=ids) if ids else ()
    cleared = [d for d in found if not work.profile.scope.judge(d.address).is_trap]
    families.mark({document.pk: None for document in cleared})
    _let_in(work, [document for document in cleared if document.is_trap])


def look_again(work: UnitOfWork) -> None:
    """Follows the families that were cut long ago a little further, in case they have changed."""
    old = work.job.families.filter(cut_at__lte=work.now - traps.SECOND_LOOK)
    old = old.exclude(state=FamilyState.LIFTED)
    old = old.exclude(kind__in=[FamilyKind.REPEATS, FamilyKind.NEEDLESS])
    for row in old.defer("packed_marks").order_by("id")[:_MOST_LOOKED_AT_AGAIN]:
        _reopen(row)
        row.cut_at = work.now
        row.save(update_fields=["state", "strain", "cut_at"])
        refused = families.suspects(work.job.pk, row.key, are_cut=True).order_by("id")
        _let_in(work, refused[:_MOST_LET_IN])


def _let_in(work: UnitOfWork, found: Iterable[Document], allows_repeats: bool = False) -> None:
    scope, limits, judged = work.profile.scope, work.profile.hop_limits, list(found)
    for document in judged:
        action, reason, _, is_trap, _ = scope.judge(
            document.address, document.is_sitemap, allows_repeats
        )
        document.verdict, document.verdict_reason, document.is_trap = action.value, reason, is_trap
        document.in_scope = action != Action.EXCLUDE and limits.admit(document.distances)
    columns = ["verdict", "verdict_reason", "is_trap", "in_scope"]
    bulk.update(Document, columns, bulk.values(judged, columns))
    if entered := [document for document in judged if document.in_scope]:
        graph.enqueue_by_depth(
            work.job.pk, graph.Step.SPREAD, [(d.pk, d.depth or 0) for d in entered]
        )
        if work.unfinished:
            frontier.add_to(work.unfinished, [document.pk for document in entered], work.now)
        frontier.wake_queues(work.job.pk, [document.host_id for document in entered], work.now)


def verdicts(work: UnitOfWork, found: Sequence[Document]) -> Iterator[tuple[Document, Verdict]]:
    """The scope's verdict on each document, with what is known of its family."""
    scope, known = work.profile.scope, families.Families(work.job.pk)
    known.read(document.family for document in found if document.family is not None)
    for document in found:
        row = known.get(document.family)
        is_lifted = row is not None and row.state == FamilyState.LIFTED
        verdict = scope.judge(document.address, document.is_sitemap, allows_repeats=is_lifted)
        may_enter = verdict.action != Action.EXCLUDE and not scope.is_start(document.key)
        if row and document.is_trap and may_enter and not is_lifted:
            verdict = _refusal(row.kind)
        yield document, verdict
