"""Everything that the engine needs to know of a content source, as one frozen value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from jobs.policy.access.audience import SourceAudience
from jobs.policy.addresses import server_names
from jobs.policy.addresses.urls import server_of
from jobs.policy.common.connector_traits import Traits
from jobs.policy.content.results import ExtractOptions
from jobs.policy.judging.failure_allowance import Allowance
from jobs.policy.logins.credentials import Access
from jobs.policy.politeness.rate_limit import Pace
from jobs.policy.rendering.record import RenderingMode
from jobs.policy.scheduling.recrawl import Intervals
from jobs.policy.scope.crawl_rules import Scope
from jobs.policy.scope.hops import HopLimits, HopMode


@dataclass(frozen=True)
class Profile:
    """`settings` are those of the source's kind, with its secrets.

    `content_settings` are those of them whose change makes a full crawl due. `root` is the folder
    above all start addresses, for a kind that does not follow links. `vouched` is set once a
    team's editor has named a server, and has the names of those that administrators named.
    """

    kind: str
    traits: Traits
    settings: Mapping[str, Any] = field(repr=False)
    content_settings: Mapping[str, Any] = field(repr=False)
    root: str
    scope: Scope
    start_addresses: frozenset[str]
    hop_limits: HopLimits
    hop_mode: HopMode
    store_links: bool
    reading: ExtractOptions
    obey_robots_txt: bool
    trust_dates: bool
    pace: Pace
    allowance: Allowance
    audience: SourceAudience
    intervals: Intervals | None = None  # of a continuous job
    access: Access = field(default_factory=Access)
    rendering: RenderingMode = RenderingMode.NEVER
    vouched: frozenset[str] | None = None

    def names(self, address: str) -> bool:
        """Whether an administrator named this address's server, which may then be private."""
        if self.vouched is not None:
            return server_names.covers(self.vouched, server_of(address))
        return self.scope.names(address) or self.access.names(address)


def full_crawl_cause(old: Profile, new: Profile) -> str:
    """Why this edit makes a full crawl due, or "" if it does not."""
    causes = {
        "start addresses were removed": not old.start_addresses <= new.start_addresses,
        "its settings changed": old.content_settings != new.content_settings,
        "crawl rules changed": old.scope.rules != new.scope.rules,
        "file types changed": old.reading.file_types != new.reading.file_types,
        "property mappings changed": old.reading.mappings != new.reading.mappings,
        "credentials changed": old.access.credentials != new.access.credentials,
        "selectors changed": _selectors(old) != _selectors(new),
        "the handling of robots tags changed": old.reading.obey_tags != new.reading.obey_tags,
        "the user agent changed": old.reading.token != new.reading.token,
        "the rules for telling addresses apart changed": old.scope.identity != new.scope.identity,
        "lost links are no longer kept forever": (
            old.hop_mode == HopMode.KEEP_FOREVER != new.hop_mode
        ),
        "links are stored again": new.store_links and not old.store_links,
    }
    return ", ".join(cause for cause, holds in causes.items() if holds)


def scope_differs(old: Profile, new: Profile) -> bool:
    """Whether every known address must be judged again."""
    return _scope(old) != _scope(new)


def plans_differ(old: Profile, new: Profile) -> bool:
    """Whether every document's next check must be planned again."""
    return _plans(old) != _plans(new)


def _plans(profile: Profile) -> object:
    return profile.intervals, profile.trust_dates, profile.start_addresses


def _scope(profile: Profile) -> object:
    scope = profile.scope
    verdicts = scope.setting, scope.rules, scope.identity, scope.file_types, scope.login_page
    return verdicts, profile.traits, profile.start_addresses, profile.hop_limits


def _selectors(profile: Profile) -> object:
    reading = profile.reading
    return reading.content_selector, reading.ignore_selector, reading.property_selectors
