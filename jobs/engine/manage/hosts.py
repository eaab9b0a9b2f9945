"""Editing host rules, pausing a host, and reporting each host's status and pace."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.engine.core import rulebook
from jobs.engine.core.profiles import pace_of
from jobs.engine.core.status_sentences import Sentence, of_wait
from jobs.models import Host, HostCount, HostQueue, HostRule, Job
from jobs.policy.common.job_states import JobState, NotNow
from jobs.policy.politeness.hidden_host_rules import hiders, place_among
from jobs.policy.politeness.host_rules import HostPace, PaceRule, host_pace, host_pattern
from jobs.policy.politeness.host_statistics import Statistics
from jobs.policy.politeness.rate_limit import Pace
from jobs.policy.politeness.robots import Robots
from jobs.store import frontier, host_counts


def save_rule(rule: HostRule, now: datetime) -> None:
    with rulebook.changing(now):
        if rule.pk is None:
            rules = list(HostRule.objects.all())
            rules.insert(place_of(rule), rule)
            rule.save()
            _order(rules)
        else:
            rule.save(
                update_fields=[
                    f.name for f in rule._meta.fields if f.editable and not f.primary_key
                ]
            )


def place_of(rule: HostRule) -> int:
    """The rule's index in the list of host rules, or the index that a new rule will get."""
    rules = list(HostRule.objects.all())
    if rule in rules:
        return rules.index(rule)
    return place_among([host_pattern(r.pattern) for r in rules], host_pattern(rule.pattern))


def hidden_rules(edited: HostRule | None = None) -> dict[int | None, str]:
    """By rule id, why an earlier rule keeps it from ever applying. `edited` counts as saved."""
    rules = list(HostRule.objects.all())
    if edited:
        rules = [rule for rule in rules if rule != edited]
        rules.insert(place_of(edited), edited)
    found = zip(rules, hiders([host_pattern(rule.pattern) for rule in rules]), strict=True)
    return {
        rule.pk: f"It never applies, since host rule {n + 1} ({rules[n].pattern[:60]}) comes first."
        for rule, n in found
        if n is not None
    }


def _order(rules: Sequence[HostRule]) -> None:
    for position, rule in enumerate(rules):
        rule.position = position
    HostRule.objects.bulk_update(rules, ["position"])


def delete_rule(rule: HostRule, now: datetime) -> None:
    with rulebook.changing(now):
        rule.delete()


def move_rule(rule: HostRule, places: int, now: datetime) -> None:
    with rulebook.changing(now):
        rules = list(HostRule.objects.all())
        if rule in rules:
            here = rules.index(rule)
            rules.insert(max(here + places, 0), rules.pop(here))
        _order(rules)


def put_in_order(listed: Sequence[HostRule], now: datetime) -> None:
    """Reorders the listed rules among their own positions. The other rules do not move."""
    rules, following = list(HostRule.objects.all()), iter(listed)
    if (ordered := [next(following) if rule in listed else rule for rule in rules]) != rules:
        with rulebook.changing(now):
            _order(ordered)


def set_paused(host: Host, paused: bool, now: datetime) -> None:
    with rulebook.changing(now):
        Host.objects.filter(pk=host.pk).update(paused=paused)


def drop_old_robots(host: Host, now: datetime) -> None:
    """Drops the old robots.txt rules that were kept for the host. Raises NotNow.

    robots.txt is then read again before the host's next document.
    """
    with rulebook.changing(now):
        old = Host.objects.filter(pk=host.pk, robots_kept_since__isnull=False)
        if not old.update(robots_txt="", robots_kept_since=None, robots_read_at=None):
            raise NotNow("The host has no old rules any more, so nothing was dropped.")


def crawled() -> QuerySet[Host]:
    """The hosts that have documents in scope or are paused, and not those only linked to."""
    has_documents = Exists(HostCount.objects.filter(host=OuterRef("pk")))
    return Host.objects.filter(has_documents | Q(paused=True))


class HostStatus(NamedTuple):
    """`paces` are those of the jobs at work on the host or, if none is, of all its jobs."""

    host: Host
    statistics: Statistics
    jobs: list[Job]
    paces: list[Pace]
    robots: Robots
    status: Sentence
    pace: HostPace

    def pace_under(self, rule: PaceRule) -> HostPace:
        return host_pace(self.paces, rule, self.robots, self.statistics)


def statuses(hosts: Sequence[Host], now: datetime) -> list[HostStatus]:
    ids, book = [host.pk for host in hosts], rulebook.current()
    counts = host_counts.of_hosts(ids)
    jobs: dict[int, list[Job]] = defaultdict(list)
    counted = HostCount.objects.filter(host__among=ids).select_related("job__source")
    for row in counted.exclude(job__state=JobState.DELETING).order_by("job__source__name"):
        jobs[row.host_id].append(row.job)
    queues: dict[int, list[HostQueue]] = defaultdict(list)
    for queue in frontier.open_queues().filter(host__among=ids).order_by("due_at"):
        queues[queue.host_id].append(queue)

    def status_of(host: Host) -> HostStatus:
        at_work = {queue.job_id for queue in queues[host.pk]}
        deciding = [job for job in jobs[host.pk] if job.pk in at_work] or jobs[host.pk]
        paces, robots = [pace_of(job.source) for job in deciding], Robots(host.robots_txt)
        known = host.statistics(counts[host.pk])
        pace = host_pace(paces, book.rule_for(host.origin), robots, known)
        status = _status(host, queues[host.pk], now)
        return HostStatus(host, known, jobs[host.pk], paces, robots, status, pace)

    return [status_of(host) for host in hosts]


def _status(host: Host, queues: Sequence[HostQueue], now: datetime) -> Sentence:
    if host.paused:
        return Sentence("Paused", "waiting")
    if host.retry_after and host.retry_after > now:
        return Sentence("Waiting, as its Retry-After asks,", "waiting", until=host.retry_after)
    if not queues:
        return Sentence("Idle", "calm")
    if queues[0].waits_for:
        return of_wait(queues[0])
    if (due := queues[0].due_at) and due > now:
        return Sentence("Nothing is due", "good", until=due)
    return Sentence("Being crawled", "busy")
