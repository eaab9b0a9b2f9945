"""The servers that a source's settings name. Those that an administrator named may be private."""

from jobs.models import ContentSource
from jobs.policy.addresses import server_names
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.addresses.server_names import NamedServer
from jobs.policy.addresses.urls import server_of
from jobs.policy.scope.crawl_rules import Action


def of(source: ContentSource) -> frozenset[NamedServer]:
    if not source.traits.follows_links:
        return frozenset()
    login = getattr(source, "login", None)
    origins = login.access().credentials.origins if login else ()
    patterns = (rule.pattern for rule in source.rules.all() if rule.action != Action.EXCLUDE)
    names = {
        "start_addresses": [server_of(start.address) for start in source.start_addresses.all()],
        "rules": [server_names.of_pattern(parse_pattern(pattern)) for pattern in patterns],
        "login": [server_of(f"{origin}/") for origin in origins],
    }
    return frozenset(NamedServer(key, one) for key, some in names.items() for one in some if one)


def public_only(source: ContentSource) -> frozenset[NamedServer]:
    """Those that a team's editor has named."""
    return frozenset(map(NamedServer._make, source.public_only))


def vouched(source: ContentSource) -> frozenset[str] | None:
    """The names that administrators gave, or None if they gave all."""
    if not source.public_only:
        return None
    return frozenset(server.name for server in of(source) - public_only(source))


def forget_removed(source_id: int) -> None:
    """After an edit, so that a name which an administrator adds again counts as theirs."""
    rows = ContentSource.objects.filter(pk=source_id)
    for source in rows.exclude(public_only=[]):
        rows.update(public_only=sorted(of(source) & public_only(source)))
