"""Holding the rows of crawl rules against their source, on its settings and in Django admin."""

from collections.abc import Iterable, Sequence

from django.forms import BaseForm

from jobs.models import ContentSource
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.scope.misread_patterns import misreading


def check_patterns(rows: Iterable[BaseForm], source: ContentSource, starts: Sequence[str]) -> bool:
    """Puts an error on each row that would be misread. A pattern that is stored may stay."""
    stored = set(source.rules.values_list("pattern", flat=True)) if source.pk else set()
    are_fine = True
    for row in rows:
        typed = row.cleaned_data.get("pattern")
        if typed and typed not in stored and (why := misreading(parse_pattern(typed), starts)):
            row.add_error("pattern", why)
            are_fine = False
    return are_fine


def misread_rules(source: ContentSource) -> list[str]:
    """Of the stored ones."""
    starts = list(source.start_addresses.values_list("address", flat=True))
    return [
        why
        for rule in source.rules.all()
        if (why := misreading(parse_pattern(rule.pattern), starts))
    ]
