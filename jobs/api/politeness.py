"""Quotas and host rules."""

from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Body, Status
from pydantic import BaseModel, ConfigDict, Field

from jobs import tasks
from jobs.api.base import USUAL_LIMIT, Cursor, Id, Limit, ResultPage, answers, example, page, router
from jobs.config import history, host_rules, schemas
from jobs.config.values import Values, check
from jobs.engine.manage import hosts, quotas
from jobs.forms.quota import QuotaForm
from jobs.models import HostRule, Quota
from jobs.store import db_clock
from jobs.views.access import actor_of

routes = router("Quotas and host rules")


class QuotaSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    site: schemas.Text = Field(examples=["example.com"])
    per_hour: int | None = Field(description="null disallows the site, and removes its documents.")


class ShownQuota(BaseModel):
    id: int
    site: str
    per_hour: int | None
    used: int = Field(description="In the last 60 minutes.")
    waiting: int
    free_at: datetime | None


class StoredRule(schemas.HostRuleKeys, total=False):
    id: int
    position: Annotated[int, Field(description="The first rule that matches a host decides.")]
    hidden: Annotated[str, Field(description="Only if it never applies: why that is.")]


class PlacedRule(schemas.HostRuleKeys, total=False):
    position: Annotated[int, Field(ge=0, description="Left out, a new rule precedes wider ones.")]


def _quotas(rows: list[Quota]) -> list[ShownQuota]:
    usages = quotas.usages(rows, db_clock.now())
    return [ShownQuota(**vars(row.quota), **row._asdict()) for row in usages]


def _save_quota(request: HttpRequest, quota: Quota | None, given: QuotaSettings) -> ShownQuota:
    kind = "disallow" if given.per_hour is None else "limit"
    check(form := QuotaForm(given.model_dump() | {"kind": kind}, quota))
    with history.recording(actor_of(request), Quota):
        quotas.save(form.line, db_clock.now(), quota)
    tasks.wake()
    return _quotas([get_object_or_404(Quota, key=form.line.key)])[0]


@routes.get("/quotas", response=answers(ResultPage[ShownQuota]))
def list_quotas(request: HttpRequest, cursor: Cursor = "", limit: Limit = USUAL_LIMIT) -> Any:
    return page(Quota.objects.all(), cursor, limit, _quotas)


@routes.post(
    "/quotas",
    response=answers(ShownQuota, 201),
    openapi_extra=example(site="example.com", per_hour=100),
)
def add_quota(request: HttpRequest, settings: Body[QuotaSettings]) -> Any:
    return Status(201, _save_quota(request, None, settings))


@routes.get("/quotas/{quota_id}", response=answers(ShownQuota))
def get_quota(request: HttpRequest, quota_id: Id) -> Any:
    return _quotas([get_object_or_404(Quota, pk=quota_id)])[0]


@routes.put(
    "/quotas/{quota_id}",
    response=answers(ShownQuota),
    openapi_extra=example(site="example.com", per_hour=500),
)
def replace_quota(request: HttpRequest, quota_id: Id, settings: Body[QuotaSettings]) -> Any:
    """With another site it gets another id, and takes its hour's count along."""
    return _save_quota(request, get_object_or_404(Quota, pk=quota_id), settings)


@routes.delete("/quotas/{quota_id}", response=answers(None, 204))
def delete_quota(request: HttpRequest, quota_id: Id) -> Any:
    with history.recording(actor_of(request), Quota):
        quotas.delete(get_object_or_404(Quota, pk=quota_id), db_clock.now())
    tasks.wake()
    return Status(204, None)


def _rules(rules: list[HostRule]) -> list[Values]:
    hidden = hosts.hidden_rules()
    return [
        {"id": rule.pk, "position": rule.position, **host_rules.describe(rule)}
        | ({"hidden": hidden[rule.pk]} if rule.pk in hidden else {})
        for rule in rules
    ]


def _rule(rule: HostRule) -> Values:
    return _rules([rule])[0]


def _save_rule(request: HttpRequest, rule: HostRule, given: PlacedRule) -> Values:
    with history.recording(actor_of(request), HostRule):
        host_rules.save(rule, given, db_clock.now())
        if "position" in given:
            places = min(given["position"], HostRule.objects.count()) - hosts.place_of(rule)
            hosts.move_rule(rule, places, db_clock.now())
    tasks.wake()
    return _rule(get_object_or_404(HostRule, pk=rule.pk))


@routes.get("/host-rules", response=answers(ResultPage[StoredRule]))
def list_host_rules(request: HttpRequest, cursor: Cursor = "", limit: Limit = USUAL_LIMIT) -> Any:
    return page(HostRule.objects.all(), cursor, limit, _rules)


@routes.post(
    "/host-rules",
    response=answers(StoredRule, 201),
    openapi_extra=example(pattern="domain:example.com", connections=1, delay=2),
)
def add_host_rule(request: HttpRequest, settings: Body[PlacedRule]) -> Any:
    return Status(201, _save_rule(request, HostRule(), settings))


@routes.get("/host-rules/{rule_id}", response=answers(StoredRule))
def get_host_rule(request: HttpRequest, rule_id: Id) -> Any:
    return _rule(get_object_or_404(HostRule, pk=rule_id))


@routes.patch(
    "/host-rules/{rule_id}", response=answers(StoredRule), openapi_extra=example(connections=2)
)
def edit_host_rule(request: HttpRequest, rule_id: Id, settings: Body[PlacedRule]) -> Any:
    return _save_rule(request, get_object_or_404(HostRule, pk=rule_id), settings)


@routes.delete("/host-rules/{rule_id}", response=answers(None, 204))
def delete_host_rule(request: HttpRequest, rule_id: Id) -> Any:
    with history.recording(actor_of(request), HostRule):
        hosts.delete_rule(get_object_or_404(HostRule, pk=rule_id), db_clock.now())
    tasks.wake()
    return Status(204, None)
