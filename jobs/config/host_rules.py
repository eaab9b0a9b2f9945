from datetime import datetime

from jobs.config.values import Given, Values, check, fields_of
from jobs.engine.manage import hosts
from jobs.forms.host_rule import HostRuleForm
from jobs.models import HostRule


def describe(rule: HostRule) -> Values:
    return fields_of(rule, *HostRuleForm.Meta.fields)


def save(rule: HostRule, given: Given, now: datetime) -> None:
    """Raises Invalid."""
    before = describe(rule)
    check(HostRuleForm(before | dict(given), instance=rule))
    if rule.pk is None or describe(rule) != before:
        hosts.save_rule(rule, now)


def warnings() -> list[str]:
    hidden = hosts.hidden_rules()
    return [f"{rule}: {hidden[rule.pk]}" for rule in HostRule.objects.all() if rule.pk in hidden]
