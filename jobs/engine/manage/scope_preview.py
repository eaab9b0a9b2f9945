"""Previewing a scope change: which documents would leave, and which addresses would enter.

The new scope is grown in memory, from the start addresses along the stored links. No document is
changed. A small job's preview is computed at once, and a large job's by a worker.
"""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from jobs.models import Document, Forecast, Job
from jobs.policy.addresses.identity import Identity, NeedlessPart, digest
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.profile import Profile
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope, ScopeRule
from jobs.policy.scope.hops import START, Distances, HopLimits, LinkKind
from jobs.store import db_clock, documents, keyset, links

MOST_AT_ONCE = 20_000
_CHUNK = 2000
_SAMPLES = 10
_STILL_GOOD = timedelta(minutes=10)
_ABANDONED = timedelta(minutes=1)


class Outlook(NamedTuple):
    """`may_return`: some documents leave for lack of links, which unread pages may supply."""

    leaving: int
    entering: int
    staying: int
    leaving_samples: list[str]
    entering_samples: list[str]
    may_return: bool


def ask(job: Job, profile: Profile, now: datetime) -> Forecast:
    question = _question(profile)
    forecast = Forecast(job=job, question=question, digest=digest(repr(question)), asked_at=now)
    if job.known <= MOST_AT_ONCE:
        forecast.answer = _outlook(job, question, lambda reached: None)
        return forecast
    same = Forecast.objects.filter(job=job, digest=forecast.digest, asked_at__gt=now - _STILL_GOOD)
    if earlier := same.defer("question").order_by("-id").first():
        return earlier
    forecast.save()
    return forecast


def outlook_of(forecast: Forecast) -> Outlook | None:
    return Outlook(*forecast.answer) if forecast.answer else None


def waiting(now: datetime) -> QuerySet[Forecast]:
    is_free = Q(started_at=None) | Q(started_at__lt=now - _ABANDONED)
    return Forecast.objects.filter(is_free, answer__isnull=True, asked_at__gt=now - _STILL_GOOD)


class _Unwanted(Exception):
    pass


def work_out_next(go_on: Callable[[], bool] = lambda: True) -> None:
    now = db_clock.now()
    forecast = waiting(now).select_related("job").order_by("-id").first()
    if not (forecast and waiting(now).filter(pk=forecast.pk).update(started_at=now)):
        return
    row, told_at = Forecast.objects.filter(pk=forecast.pk), time.monotonic()

    def tell(reached: int) -> None:
        nonlocal told_at
        if time.monotonic() - told_at > 1:
            wanted = row.filter(asked_at__gt=db_clock.now() - _STILL_GOOD)
            if not (go_on() and wanted.update(reached=reached, started_at=db_clock.now())):
                raise _Unwanted
            told_at = time.monotonic()

    with contextlib.suppress(_Unwanted):
        row.update(answer=_outlook(forecast.job, forecast.question, tell), question={})


def _question(profile: Profile) -> dict[str, Any]:
    scope = profile.scope
    return {
        "setting": scope.setting,
        "starts": sorted(profile.start_addresses),
        "rules": [
            (rule.action, rule.pattern.text, rule.pattern.match_case) for rule in scope.rules
        ],
        "identity": astuple(scope.identity),
        "file_types": sorted(scope.file_types),
        "login_page": scope.login_page,
        "follows_links": scope.follows_links,
        "limits": astuple(profile.hop_limits),
    }


def _scope(question: dict[str, Any]) -> Scope:
    dropped, ignores_case, needless = question["identity"]
    return Scope(
        CrawlSetting(question["setting"]),
        question["starts"],
        [
            ScopeRule(Action(action), parse_pattern(*pattern))
            for action, *pattern in question["rules"]
        ],
        Identity(tuple(dropped), ignores_case, tuple(map(NeedlessPart.from_json, needless))),
        frozenset(question["file_types"]),
        question["login_page"],
        question["follows_links"],
    )


def _rows(job: Job, *columns: str) -> Iterator[list[Any]]:
    return keyset.value_chunks(documents.of_job(job.pk), ("id", *columns), _CHUNK)


def _outlook(job: Job, question: dict[str, Any], tell: Callable[[int], None]) -> Outlook:
    scope, limits = _scope(question), HopLimits(*question["limits"])
    admissible, followed, starts = set[int](), set[int](), set[int]()
    for rows in _rows(
        job, "address", "is_sitemap", "key", "is_start", "depth", "family", "is_trap"
    ):
        for pk, address, is_sitemap, key, is_start, depth, family, is_trap in rows:
            verdict = scope.judge(address, is_sitemap, allows_repeats=family is not None)
            is_cut = is_trap and family is not None and not scope.is_start(key)
            if (action := verdict.action) != Action.EXCLUDE and not is_cut:
                admissible.add(pk)
            if action == Action.FOLLOW:
                followed.add(pk)
            # If some links were not stored, every document that has distances is assumed to stay
            # reachable.
            if scope.is_start(key) or (job.links_partial and depth is not None and not is_start):
                starts.add(pk)
        tell(0)
    in_scope = _grown(starts, admissible, limits, tell)
    leaving, entering, staying = list[int](), list[int](), 0
    for rows in _rows(job, "in_scope", "indexed", "held", "verdict"):
        for pk, was_in_scope, indexed, held, verdict in rows:
            is_wanted = pk in in_scope and pk not in followed
            if indexed and not held and not is_wanted:
                leaving.append(pk)
            elif (pk in in_scope and not was_in_scope) or (is_wanted and verdict == Action.FOLLOW):
                entering.append(pk)
            staying += indexed and (held or is_wanted)
        tell(len(in_scope))
    has_unread = bool(entering) or len(question["starts"]) > len(starts)
    may_return = has_unread and any(pk in admissible and pk not in followed for pk in leaving)
    samples = (_addresses(ids[:_SAMPLES]) for ids in (leaving, entering))
    return Outlook(len(leaving), len(entering), staying, next(samples), next(samples), may_return)


def _grown(
    starts: set[int], admissible: set[int], limits: HopLimits, tell: Callable[[int], None]
) -> set[int]:
    """The ids that can be reached from `starts` within the hop limits.

    A distance that has no limit is kept at 0, so that most documents are visited only once.
    """
    counts = [limit is not None for limit in astuple(limits)]
    least, lowered, in_scope = dict.fromkeys(starts, START), set(starts), set[int]()
    while lowered:
        parents = defaultdict(list)
        for pk in lowered & admissible:
            if limits.admit(least[pk]):
                in_scope.add(pk)
                parents[least[pk]].append(pk)
        lowered = set()
        for distances, ids in parents.items():
            for start in range(0, len(ids), _CHUNK):
                for (kind, changes_server), children in links.ends(
                    ids[start : start + _CHUNK]
                ).items():
                    across = distances.across(LinkKind(kind), changes_server)
                    offer = Distances(
                        *(n * counted for n, counted in zip(across, counts, strict=True))
                    )
                    for child in children:
                        known = least.get(child)
                        best = offer if known is None else Distances(*map(min, known, offer))
                        if best != known:
                            least[child] = best
                            lowered.add(child)
                tell(len(in_scope))
    return in_scope


def _addresses(ids: list[int]) -> list[str]:
    return list(
        Document.objects.filter(id__among=ids).order_by("id").values_list("address", flat=True)
    )
