"""What crawls have cut or dropped, for people: showing it, accepting its rule and lifting it."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from jobs.engine.manage import sources
from jobs.engine.traps import dropping
from jobs.models import AddressFamily, ContentSource, CrawlRule, Job
from jobs.models.job import ChoreKind
from jobs.policy.addresses.patterns import LONGEST_PATTERN, MOST_RULES, parse_pattern
from jobs.policy.common.job_states import NotNow
from jobs.policy.scope import needless_parts, traps
from jobs.policy.scope.families import FamilyKind
from jobs.policy.scope.traps import FamilyState
from jobs.store import families
from jobs.store.trimming import UNTRIMMED, Trimming

LIFT = "Lift a suspected trap"
MOST_SHOWN = 10
_MOST_COUNTED = 10_000
_MOST_TRIED = 200


class Trap(NamedTuple):
    """`cut` counts the addresses that are not fetched. `rule` is a pattern to exclude, or ""."""

    id: int
    kind: FamilyKind
    text: str
    sample: str
    cut: int
    rule: str
    since: datetime | None


def in_force(job: Job, visible: Trimming = UNTRIMMED) -> QuerySet[AddressFamily]:
    """The families that hold an address back or are large, and the parts that are dropped.

    A family's rule and sample tell of its documents, so a reader must see all of the job's.
    """
    refused = families.suspects(job.pk, OuterRef("key"), are_cut=True)
    is_dropped = Q(kind=FamilyKind.NEEDLESS, state=FamilyState.CUT)
    is_large = Q(Exists(families.waiting(job.pk, OuterRef("key"))), size__gte=traps.LARGE)
    found = job.families.filter(Q(is_dropped | Exists(refused), cut_at__isnull=False) | is_large)
    found = found.exclude(state=FamilyState.LIFTED).defer("packed_marks").order_by("id")
    return found if visible.sees_all_of(job.pk) else found.none()


def found_in(job: Job, visible: Trimming = UNTRIMMED) -> list[Trap]:
    return [described(job, row) for row in in_force(job, visible)[:MOST_SHOWN]]


def one(job: Job, trap_id: int, visible: Trimming) -> AddressFamily:
    """Raises NotNow."""
    if (row := in_force(job, visible).filter(pk=trap_id).first()) is None:
        raise NotNow("Those addresses are no longer cut.")
    return row


def described(job: Job, row: AddressFamily) -> Trap:
    kind = FamilyKind(row.kind)
    if kind == FamilyKind.NEEDLESS:
        parts = (p for p in job.source.identity.needless_parts if p.label == row.expression)
        what = next(map(needless_parts.in_words, parts), "a part")
        text = f"Crawls drop {what} from addresses, since it changes neither text nor links."
        return Trap(row.pk, kind, text, row.sample, 0, "", row.cut_at)
    refused = families.suspects(job.pk, row.key, are_cut=True).order_by("id")
    if not (is_cut := refused.exists()):
        refused = families.waiting(job.pk, row.key).order_by("-id")
    sample = refused.values_list("address", flat=True).first() or ""
    count = refused[:_MOST_COUNTED].count()
    counted = f"{count:,}{' or more' if count == _MOST_COUNTED else ''}"
    if not is_cut:
        return Trap(row.pk, kind, traps.of_a_large_one(counted), sample, 0, _rule(row), None)
    left = f"{counted} {'address is' if count == 1 else 'addresses are'} not fetched"
    text = f"Suspected trap: {traps.in_words(kind)}. {left}."
    return Trap(row.pk, kind, text, sample, count, _rule(row), row.cut_at)


def _rule(row: AddressFamily) -> str:
    """Addresses with repeats are told by sight, and need no rule."""
    rule = f"regex:{row.expression}"
    return rule if row.kind != FamilyKind.REPEATS and len(rule) <= LONGEST_PATTERN else ""


def hiding(job: Job, address: str, visible: Trimming) -> str:
    """For an address that the job does not know: the trap that it may lie in, in words, or ""."""
    spelling = job.source.identity.of(address)
    found = in_force(job, visible).exclude(kind=FamilyKind.NEEDLESS).exclude(cut_at=None)
    for row in found[:_MOST_TRIED]:
        if (rule := _rule(row)) and parse_pattern(rule).matches(spelling):
            what = traps.in_words(FamilyKind(row.kind))
            return f"Crawls stop before they reach it. It lies in a suspected trap: {what}."
    return ""


def add_rule(source: ContentSource, row: AddressFamily) -> None:
    """For use inside `sources.editing`: puts the family's exclude rule first. Raises NotNow."""
    if row.kind == FamilyKind.NEEDLESS or not (rule := _rule(row)):
        raise NotNow("There is no rule for those addresses.")
    if source.rules.count() >= MOST_RULES:
        raise NotNow(f"A source may have {MOST_RULES:,} crawl rules. Write a wider one.")
    source.rules.filter(pattern=rule).delete()
    source.rules.update(position=F("position") + 1)
    CrawlRule.objects.create(source=source, position=0, pattern=rule)


def lift(source: ContentSource, row: AddressFamily, now: datetime) -> None:
    """Has crawls follow the family, or keep the part, from now on."""
    with sources.editing(source, now) as work:
        work.job.families.filter(pk=row.pk).update(state=FamilyState.LIFTED)
        if row.kind == FamilyKind.NEEDLESS:
            dropping.store_part(work, row.expression, None)
        work.add_chore(ChoreKind.RESCOPE)
