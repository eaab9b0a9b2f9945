"""The rows of crawl rules on the source form."""

from collections.abc import Iterable
from typing import Any

from django import forms

from jobs.forms.rows import RowSet
from jobs.models import ContentSource, CrawlRule
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.scope.misread_patterns import misreading

RULE_KEYS = ("action", "pattern", "match_case")


class RuleForm(forms.ModelForm):  # type: ignore[type-arg]
    """A row with no pattern is left out."""

    class Meta:
        model = CrawlRule
        fields = RULE_KEYS
        widgets = {
            "action": forms.Select({"aria-label": "Action"}),
            "pattern": forms.TextInput(
                {"aria-label": "Pattern", "placeholder": "*/archive/*", "spellcheck": "false"}
            ),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["pattern"].required = False


RuleFormSet = forms.formset_factory(RuleForm, RowSet, extra=1)


def misread_rules(source: ContentSource, rules: Iterable[CrawlRule] | None = None) -> list[str]:
    """A warning for each stored rule whose pattern does not mean what it seems to."""
    starts = list(source.start_addresses.values_list("address", flat=True))
    return [
        why
        for rule in (source.rules.all() if rules is None else rules)
        if (why := misreading(parse_pattern(rule.pattern), starts))
    ]
