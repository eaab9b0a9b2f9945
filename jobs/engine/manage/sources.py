"""Adding, editing and deleting content sources."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice

from django.db import transaction
from django.db.models import Count, QuerySet

from jobs.connectors import connector_of, guarded, kind_for, kind_name_for, kinds
from jobs.engine.core import named_servers
from jobs.engine.core.profiles import read_profile
from jobs.engine.core.unit_of_work import UnitOfWork, changing, working_on
from jobs.engine.documents import removals
from jobs.engine.lifecycle import control, reindex, sweep_timing
from jobs.models import ContentSource, Job, Output, StartAddress
from jobs.models.job import ChoreKind
from jobs.models.output import BUILT_IN
from jobs.models.removal import RemovalKind
from jobs.policy.access.audience import Audience, SourceAudience
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import common_folder, without_route
from jobs.policy.common.job_states import Event, JobState
from jobs.policy.common.text import one_line
from jobs.policy.profile import Profile, full_crawl_cause, plans_differ, scope_differs
from jobs.store import bulk

_MOST_COMPARED = 100


def living() -> QuerySet[ContentSource]:
    return ContentSource.objects.exclude(job__state=JobState.DELETING)


def free_name(wanted: str) -> str:
    taken = set(
        ContentSource.objects.filter(name__startswith=wanted).values_list("name", flat=True)
    )
    names = (
        wanted if number == 1 else f"{wanted} ({number})" for number in range(1, len(taken) + 2)
    )
    return next(name for name in names if name not in taken)


def starting_at(addresses: Sequence[str]) -> ContentSource | None:
    """The source with exactly these start addresses."""
    holders = StartAddress.objects.filter(address=addresses[0]).values("source")
    candidates = (
        living()
        .filter(pk__in=holders)
        .alias(count=Count("start_addresses"))
        .filter(count=len(addresses))
    )
    for source in candidates.order_by("id"):
        if set(source.start_addresses.values_list("address", flat=True)) == set(addresses):
            return source
    return None


def default_outputs() -> list[Output]:
    return list(Output.objects.filter(kind=BUILT_IN))


@transaction.atomic
def create(source: ContentSource, addresses: Sequence[str], now: datetime) -> Job:
    """Saves a new source with its job, which feeds the built-in search."""
    if not source.name:
        source.name = free_name(_name_for(addresses[0]))
    source.save()
    job = Job.objects.create(source=source)
    job.outputs.set(default_outputs())
    with editing(source, now) as work:
        set_start_addresses(source, addresses)
    return work.job


def _name_for(address: str) -> str:
    shown = re.sub(r"^[^/]*://", "", readable(without_route(address).partition("?")[0]))
    if kind_for(address).address_setting:  # nobody typed it, and its end says the most
        shown = "/".join(shown.rstrip("/").split("/")[-2:])
    return one_line(shown.rstrip("/\\"))[:190] or "/"


def set_start_addresses(source: ContentSource, addresses: Sequence[str]) -> None:
    """For use inside `editing`. A saved address keeps its kind, even if that is not installed."""
    saved = list(source.start_addresses.values_list("address", flat=True))
    if saved != list(addresses):
        source.start_addresses.all().delete()
        bulk.insert(StartAddress, ["source", "address"], [(source.pk, a) for a in addresses])
        if addresses[0] not in saved:
            source.kind = kind_name_for(addresses[0])
        if source.kind in kinds():
            source.root = "" if source.traits.follows_links else common_folder(addresses)
        source.save(update_fields=["kind", "root"])


@contextmanager
def editing(
    source: ContentSource, now: datetime, staying: int | None = None
) -> Iterator[UnitOfWork]:
    """Whatever the block does to the source, its rows or its job takes effect when it ends.

    `staying`: the administrator has agreed that what leaves the scope is removed at once, having
    been told that this many documents stay.
    """
    with changing(Job.objects.values_list("pk", flat=True).get(source=source), now) as work:
        before, outputs_before = read_profile(work.job), _output_ids(work.job)
        names = ContentSource.objects.filter(pk=source.pk).values_list("name", flat=True)
        name_before = names.get()
        yield work
        named_servers.forget_removed(source.pk)
        work.reload()
        work.profile = after = _without_widening(source, work.job, before)
        work.job.revision = uuid.uuid4()
        if (outputs := _output_ids(work.job)) != outputs_before:
            reindex.update_outputs(work, outputs - outputs_before, outputs_before - outputs)
        if names.get() != name_before or after.audience != before.audience:  # documents carry both
            named = work.job.outputs.exclude(kind=BUILT_IN).values_list("id", flat=True)
            # An output that was reset may be partly filled again, and must follow the audience too.
            spared = work.job.emptied_outputs if after.audience == before.audience else ()
            if resent := set(named) - set(spared):
                reindex.update_outputs(work, send=resent)
        _take_effect(work, before, after)
        if staying is not None:
            removal = removals.begin(work, RemovalKind.EDIT)
            work.add_chore(ChoreKind.REMOVE_CONFIRMED, staying=staying, removal=removal.pk)


def stays_restricted(job: Job, audience: SourceAudience) -> bool:
    """Whether a source with this audience stays closed when its default becomes everyone.

    Even with nothing indexed, its addresses and its log may tell of restricted documents.
    """
    has_crawled = bool(job.crawl_id or job.last_crawl_id or job.indexed)
    return has_crawled and audience.kind != Audience.EVERYONE


def _without_widening(source: ContentSource, job: Job, before: Profile) -> Profile:
    """The profile after an edit. Only an administrator's choice opens a source to everyone.

    The default would do so once a login is removed, while the texts that it gave are still stored.
    """
    after = read_profile(job)
    is_opened = after.audience.kind == Audience.EVERYONE and stays_restricted(job, before.audience)
    unchosen = ContentSource.objects.filter(pk=source.pk, audience="")
    if is_opened and unchosen.update(audience=Audience.ADMINISTRATORS):
        source.audience = Audience.ADMINISTRATORS.value
        return read_profile(job)
    return after


def _output_ids(job: Job) -> set[int]:
    return set(job.outputs.values_list("id", flat=True))


def _take_effect(work: UnitOfWork, before: Profile, after: Profile) -> None:
    if before.store_links and not after.store_links:
        work.job.links_partial = True
        work.add_chore(ChoreKind.DROP_LINKS)
    if scope_differs(before, after):
        work.add_chore(ChoreKind.SEED)
        work.add_chore(ChoreKind.RESCOPE)
        work.add_chore(ChoreKind.RELEASE)
    if before.scope.setting != after.scope.setting and work.job.last_crawl_id:
        work.job.may_start_at_feeds = False
    if _display_differs(before, after):
        reindex.update_outputs(work, send=_output_ids(work.job))
    if before.pace != after.pace:
        work.job.queues.filter(due_at__gt=work.now, problem="").update(due_at=work.now)
    if after.intervals and plans_differ(before, after):
        work.add_chore(ChoreKind.RESCHEDULE)
    sweep_timing.start_over(work)
    is_switched = bool(before.intervals) != bool(after.intervals)
    if cause := full_crawl_cause(before, after):
        control.make_full_crawl_due(work, cause, is_switched)
    elif is_switched:
        control.replace_crawl(work, is_switched)


def _display_differs(before: Profile, after: Profile) -> bool:
    """Whether outputs hold the documents under other addresses than they now should."""
    old, new = connector_of(before), connector_of(after)
    starts = islice(before.start_addresses & after.start_addresses, _MOST_COMPARED)
    samples = [*starts, *filter(None, [before.root, after.root])]
    return before.kind == after.kind and any(
        guarded.display_address(old, address) != guarded.display_address(new, address)
        for address in samples
    )


def delete(source: ContentSource, now: datetime) -> None:
    """Hides the source at once. A worker empties the outputs of it, then deletes it."""
    with working_on(source.job.pk, now) as work:
        control.move(work, Event.DELETE)
        work.job.crawl = work.job.clock_due_at = None
        work.job.chores.all().delete()
        work.add_chore(ChoreKind.DELETE)
