"""From a content source's rows to the frozen `Profile` that the rules work with."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from django.db.models import Min

from jobs.models import ContentSource, Job, Login
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.content.properties import named_selectors, with_defaults
from jobs.policy.content.results import ExtractOptions
from jobs.policy.judging.failure_allowance import Allowance
from jobs.policy.logins.credentials import Access
from jobs.policy.politeness.rate_limit import Pace
from jobs.policy.politeness.robots import product_token
from jobs.policy.profile import Profile
from jobs.policy.scope.crawl_rules import Action, Scope, ScopeRule
from jobs.policy.scope.hops import HopMode
from jobs.store import frontier

_MOST_CACHED = 1024
_cache: dict[int, tuple[UUID, Profile]] = {}


def profile_of(job: Job) -> Profile:
    revision, profile = _cache.get(job.pk, (None, None))
    if profile is None or revision != job.revision:
        profile = read_profile(job)
        # Outside a transaction, an edit may have landed while the rows were being read.
        if Job.objects.filter(pk=job.pk, revision=job.revision).exists():
            if len(_cache) >= _MOST_CACHED:
                del _cache[next(iter(_cache))]
            _cache[job.pk] = job.revision, profile
    return profile


def pace_of(source: ContentSource) -> Pace:
    token = product_token(source.user_agent) if source.obey_robots_txt else None
    delay = 0 if source.folder else source.delay
    return Pace(source.connections, delay, token, f"the source “{source.name}”")


def paces_at_work(host_ids: Collection[int]) -> dict[int, list[Pace]]:
    """For each host, those of the jobs with work on it. One source stands for all like it."""
    terms = ("connections", "delay", "user_agent", "obey_robots_txt")
    groups = (
        frontier.open_queues()
        .filter(host__among=host_ids)
        .values("host", *(f"job__source__{name}" for name in terms))
        .annotate(first=Min("job__source"))
    )
    firsts = list(groups.values_list("host", "first"))
    sources = ContentSource.objects.only("name", "folder", *terms).in_bulk({pk for _, pk in firsts})
    paces = defaultdict(list)
    for host_id, source_id in firsts:
        if source_id in sources:
            paces[host_id].append(pace_of(sources[source_id]))
    return paces


def read_profile(job: Job) -> Profile:
    source = ContentSource.objects.get(pk=job.source_id)
    addresses = frozenset(source.start_addresses.values_list("address", flat=True))
    rules = [
        ScopeRule(Action(rule.action), parse_pattern(rule.pattern, rule.match_case))
        for rule in source.rules.all()
    ]
    login = None if source.folder else Login.objects.filter(source=source).first()
    access = login.access() if login else Access()
    login_page = access.credentials.login_page if access.credentials else None
    file_types = frozenset(source.file_types)
    return Profile(
        scope=Scope(source.setting, addresses, rules, source.identity, file_types, login_page),
        start_addresses=addresses,
        hop_limits=source.hop_limits,
        hop_mode=HopMode(job.hop_mode),
        store_links=job.store_links,
        reading=ExtractOptions(
            token=product_token(source.user_agent),
            obey_tags=source.obey_robots_tags,
            content_selector=source.content_selector,
            ignore_selector=source.ignore_selector,
            file_types=file_types,
            mappings=with_defaults(row.mapping() for row in source.properties.all()),
            property_selectors=named_selectors(source.property_selectors),
            has_login=bool(access.credentials),
        ),
        user_agent=source.user_agent + (f" (+{source.contact})" if source.contact else ""),
        obey_robots_txt=source.obey_robots_txt and not source.folder,
        trust_dates=source.trust_dates,
        pace=pace_of(source),
        allowance=Allowance(source.failure_crawls, source.failure_days),
        intervals=job.intervals if job.continuous else None,
        access=access,
        folder=source.folder,
        open_as=source.open_as,
    )
