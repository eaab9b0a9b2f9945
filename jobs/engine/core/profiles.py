"""Building and caching a source's `Profile`: its settings, frozen for the rules to use."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from django.db.models import Min

from jobs.engine.core import named_servers
from jobs.models import ContentSource, Job, Login
from jobs.models.login import OTHER_KEY
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.content.properties import named_selectors, with_defaults
from jobs.policy.content.results import ExtractOptions
from jobs.policy.judging.failure_allowance import Allowance
from jobs.policy.logins.credentials import Access
from jobs.policy.politeness.rate_limit import Pace
from jobs.policy.profile import Profile
from jobs.policy.rendering.record import RenderingMode
from jobs.policy.scope.crawl_rules import Action, Scope, ScopeRule
from jobs.policy.scope.hops import HopMode
from jobs.sealing import unsealed
from jobs.store import frontier

_MOST_CACHED = 1024
_cache: dict[int, tuple[UUID, Profile]] = {}


def profile_of(job: Job) -> Profile:
    revision, profile = _cache.get(job.pk, (None, None))
    if profile is None or revision != job.revision:
        profile = read_profile(job)
        # Outside a transaction, an edit may have been committed while the rows were being read. The
        # profile is cached only if none was.
        if Job.objects.filter(pk=job.pk, revision=job.revision).exists():
            if len(_cache) >= _MOST_CACHED:
                del _cache[next(iter(_cache))]
            _cache[job.pk] = job.revision, profile
    return profile


def pace_of(source: ContentSource) -> Pace:
    connector = source.connector
    token = connector.product_token if connector.obeys_robots_txt else None
    delay = source.delay if connector.traits.is_paced else 0
    return Pace(source.connections, delay, token, f"the source “{source.name}”")


def paces_at_work(host_ids: Collection[int]) -> dict[int, list[Pace]]:
    """By host id, the paces of the jobs with work there. Equal settings are listed once."""
    terms = ("connections", "delay", "kind", "settings")
    groups = (
        frontier.open_queues()
        .filter(host__among=host_ids)
        .values("host", *(f"job__source__{name}" for name in terms))
        .annotate(first=Min("job__source"))
    )
    firsts = list(groups.values_list("host", "first"))
    sources = ContentSource.objects.in_bulk({pk for _, pk in firsts})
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
    connector, traits = source.connector, source.traits
    login = Login.objects.filter(source=source).first() if traits.has_login else None
    access = login.access() if login else Access()
    if unsealed(source.sealed_secrets) is None:
        access = replace(access, problem=OTHER_KEY)
    login_page = access.credentials.login_page if access.credentials else None
    file_types = frozenset(source.file_types)
    return Profile(
        kind=source.kind,
        traits=traits,
        settings=connector.values,
        content_settings={
            name: value
            for name, value in connector.values.items()
            if name not in connector.needs_no_full_crawl
        },
        root=source.root,
        scope=Scope(
            source.setting,
            addresses,
            rules,
            source.identity,
            file_types,
            login_page,
            traits.follows_links,
        ),
        start_addresses=addresses,
        hop_limits=source.hop_limits,
        hop_mode=HopMode(job.hop_mode),
        store_links=job.store_links,
        reading=ExtractOptions(
            token=connector.product_token,
            obey_tags=source.obey_robots_tags,
            content_selector=source.content_selector,
            ignore_selector=source.ignore_selector,
            file_types=file_types,
            mappings=with_defaults(row.mapping() for row in source.properties.all()),
            property_selectors=named_selectors(source.property_selectors),
            has_login=bool(access.credentials),
            follows_links=traits.follows_links,
            may_render=connector.rendering != RenderingMode.NEVER,
        ),
        obey_robots_txt=connector.obeys_robots_txt,
        trust_dates=source.trust_dates,
        pace=pace_of(source),
        allowance=Allowance(source.failure_crawls, source.failure_days),
        audience=source.audience_in_force,
        intervals=job.intervals if job.continuous else None,
        access=access,
        rendering=connector.rendering,
        vouched=named_servers.vouched(source),
    )
