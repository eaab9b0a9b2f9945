"""Adding, editing and deleting content sources."""

import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, QuerySet

from jobs.connectors import connector_of, kind_for, kind_name_for
from jobs.engine.core.profiles import read_profile
from jobs.engine.core.unit_of_work import UnitOfWork, changing, working_on
from jobs.engine.documents import removals
from jobs.engine.lifecycle import control, reindex, sweep_timing
from jobs.models import ContentSource, Job, Output, StartAddress
from jobs.models.job import ChoreKind
from jobs.models.output import BUILT_IN
from jobs.models.removal import RemovalKind
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import AddressError, common_folder
from jobs.policy.common.job_states import Event, JobState
from jobs.policy.common.limits import variable
from jobs.policy.common.text import one_line
from jobs.policy.common.traits import Traits
from jobs.policy.profile import Profile, full_crawl_cause, plans_differ, scope_differs
from jobs.policy.scope.hops import HopLimits, HopMode
from jobs.store import bulk

_MOST_ERRORS = 20
_MOST_COMPARED = 100


def read_addresses(lines: Iterable[tuple[int, str]], known: Collection[str] = ()) -> list[str]:
    """Typed start addresses, each once. Raises ValidationError, naming the bad lines.

    A folder that is `known` need not be there at the moment.
    """
    limits, lines = settings.LIMITS, list(lines)
    addresses, errors = [], []
    for number, line in lines:
        try:
            if line.strip():
                addresses.append(line if line in known else _start_address(line))
        except AddressError as error:
            errors.append(f"Line {number}: {error}" if len(lines) > 1 else str(error))
    if len(errors) > _MOST_ERRORS:
        errors[_MOST_ERRORS:] = [f"And {len(errors) - _MOST_ERRORS:,} more bad lines."]
    if len(addresses) > limits.start_addresses:
        errors.append(
            f"A source may have {limits.start_addresses:,} start addresses "
            f"({variable('start_addresses')})."
        )
    if len(set(map(kind_name_for, addresses))) > 1:
        errors.append("A source has addresses of one kind. Give the others a source of their own.")
    if errors:
        raise ValidationError(errors)
    return list(dict.fromkeys(addresses))


def _start_address(text: str) -> str:
    if len(text) > (most := settings.LIMITS.address_length):
        limit = f"{most:,} characters ({variable('address_length')})"
        raise AddressError(f"The address is longer than {limit}.")
    return kind_for(text).start_address(text)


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
    shown = re.sub(r"^[^/]*://", "", readable(address.partition("?")[0]))
    return one_line(shown.rstrip("/"))[:190] or "/"


def set_start_addresses(source: ContentSource, addresses: Sequence[str]) -> None:
    """For use inside `editing`."""
    if list(source.start_addresses.values_list("address", flat=True)) != list(addresses):
        source.start_addresses.all().delete()
        bulk.insert(StartAddress, ["source", "address"], [(source.pk, a) for a in addresses])
        source.kind = kind_name_for(addresses[0])
        source.root = "" if source.traits.follows_links else common_folder(addresses)
        source.save(update_fields=["kind", "root"])


def check_link_storage(hop_mode: str, store_links: bool, limits: HopLimits, traits: Traits) -> None:
    if traits.lists_completely and not store_links:
        raise ValidationError("This kind of source needs its links to tell what was deleted.")
    if not store_links and (hop_mode != HopMode.KEEP_FOREVER or limits != HopLimits()):
        raise ValidationError(
            "Storing links can be switched off only with “keep forever” and no hop limits."
        )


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
        work.reload()
        work.job.clean()
        work.profile = after = read_profile(work.job)
        check_link_storage(after.hop_mode, after.store_links, after.hop_limits, after.traits)
        work.job.revision = uuid.uuid4()
        if (outputs := _output_ids(work.job)) != outputs_before:
            reindex.update_outputs(work, outputs - outputs_before, outputs_before - outputs)
        if names.get() != name_before:  # their documents carry it
            named = work.job.outputs.exclude(kind=BUILT_IN).values_list("id", flat=True)
            if resent := set(named) - set(work.job.emptied_outputs):
                reindex.update_outputs(work, send=resent)
        _take_effect(work, before, after)
        if staying is not None:
            removal = removals.begin(work, RemovalKind.EDIT)
            work.add_chore(ChoreKind.REMOVE_CONFIRMED, staying=staying, removal=removal.pk)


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
        old.display_address(address) != new.display_address(address) for address in samples
    )


def delete(source: ContentSource, now: datetime) -> None:
    """Hides the source at once. A worker empties the outputs of it, then deletes it."""
    with working_on(source.job.pk, now) as work:
        control.move(work, Event.DELETE)
        work.job.crawl = work.job.clock_due_at = None
        work.job.chores.all().delete()
        work.add_chore(ChoreKind.DELETE)
