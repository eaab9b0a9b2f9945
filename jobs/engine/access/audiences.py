"""A source's audience in words, and what it withholds from everyone."""

from typing import NamedTuple

from jobs.connectors import kind_named
from jobs.engine.access import identity_names
from jobs.engine.manage import sources
from jobs.fields import Secret
from jobs.models import ContentSource, Job
from jobs.policy.access.audience import Audience
from jobs.policy.access.rules import REFUSED
from jobs.store import access_rules

UNCHOSEN = (
    "It is read with credentials, so only administrators find its documents until one of them "
    "chooses its audience."
)
CRAWL_IS_REFUSED = "The crawl itself is refused access."
_MOST_NAMES = 10


def awaits_a_choice(source: ContentSource) -> bool:
    return not source.audience and source.audience_in_force.kind == Audience.ADMINISTRATORS


def label_of(source: ContentSource) -> str:
    """The audience in force, as the form names it."""
    audience = source.audience_in_force.kind
    if audience == Audience.PERMISSIONS and kind_named(source.kind).address_setting:
        return "The readers that each document names"  # nobody opens a row at its source
    return str(ContentSource(audience=audience).get_audience_display())


def in_words(source: ContentSource) -> str:
    """Like `label_of`, with the chosen groups and people by name."""
    kind, readers = source.audience_in_force
    if awaits_a_choice(source):
        return "Administrators only, until one of them chooses: it is read with credentials"
    if kind != Audience.CHOSEN or not readers:
        return label_of(source)
    names = sorted(identity_names.names_of(readers).values())
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return f"Only {', '.join(names[:_MOST_NAMES])}{more}"


def default_in_words(source: ContentSource, kind_name: str) -> str:
    """What it means to choose no audience, for the stored source as one of this kind."""
    kind = kind_named(kind_name)
    if kind.default_audience:
        return kind.default_audience
    if kind.traits.has_permissions:
        return "The default: whoever can open each document at its source"
    needs_secret = any(isinstance(f, Secret) and f.required for f in kind.settings.values())
    if needs_secret or (kind_name == source.kind and source.has_credentials):
        return "Not chosen yet: administrators only, since it is read with credentials"
    if source.pk and sources.stays_restricted(source.job, source.audience_in_force):
        return "The default: administrators only, since it was crawled while it was restricted"
    return "The default: everyone who may search, but only administrators once it has credentials"


class WithheldCount(NamedTuple):
    rule_id: int
    number: int
    reason: str


def withheld(job: Job) -> list[WithheldCount]:
    """The indexed documents that only administrators find, as of the last census."""
    counts = dict(job.census.get("withheld", ()))
    reasons = {REFUSED: CRAWL_IS_REFUSED}
    if counts and job.source.audience_in_force.kind == Audience.PERMISSIONS:
        reasons |= {pk: rule.problem for pk, rule in access_rules.by_id(counts).items()}
    return [WithheldCount(pk, n, reasons[pk]) for pk, n in counts.items() if pk in reasons]
