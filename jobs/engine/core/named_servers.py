"""The servers that a source's settings name. Those that an administrator named may be private."""

from jobs.models import ContentSource
from jobs.policy.addresses import server_names
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.addresses.urls import server_of
from jobs.policy.scope.crawl_rules import Action


def of(source: ContentSource) -> dict[str, str]:
    """By name, the key of the setting that has it. See `policy.addresses.server_names`."""
    if not source.traits.follows_links:
        return {}
    login = getattr(source, "login", None)
    origins = login.access().credentials.origins if login else ()
    patterns = (rule.pattern for rule in source.rules.all() if rule.action != Action.EXCLUDE)
    of_rules = (server_names.of_pattern(parse_pattern(pattern)) for pattern in patterns)
    return {
        **{server_of(f"{origin}/"): "login" for origin in origins},
        **dict.fromkeys(filter(None, of_rules), "rules"),
        **{server_of(start.address): "start_addresses" for start in source.start_addresses.all()},
    }


def vouched(source: ContentSource) -> frozenset[str] | None:
    """The names that administrators gave, or None if they gave all."""
    return frozenset(of(source).keys() - set(source.public_only)) if source.public_only else None


def forget_removed(source_id: int) -> None:
    """After an edit, so that a name which an administrator adds again counts as theirs."""
    rows = ContentSource.objects.filter(pk=source_id)
    for source in rows.exclude(public_only=[]):
        rows.update(public_only=sorted(of(source).keys() & set(source.public_only)))
