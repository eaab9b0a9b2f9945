"""The trial of a source's form: a few documents as its values would give them, with none saved."""

import json
from typing import NamedTuple

from django.db import transaction
from django.http import HttpRequest

from jobs.config import editors
from jobs.config.audiences import as_stored
from jobs.config.source_validation import CleanSource
from jobs.config.sources import store
from jobs.engine.access import access_steps, audiences, name_holders
from jobs.engine.core.profiles import read_profile
from jobs.engine.diagnostics.trial_fetch import FetchReport, trial
from jobs.engine.manage.applications import Offers, new_offers
from jobs.models import ContentSource, Job
from jobs.policy.access.audience import Audience
from jobs.policy.content.properties import Crawled
from jobs.policy.profile import Profile
from jobs.policy.scope.applications import RuleOffer
from jobs.store import db_clock
from jobs.views.access import NOT_IN_THE_AUDIENCE, privileges_of, sees_what_is_read

_FIELD = "field:"
# A document shows these as its heading and its link.
_SHOWN_ANYWAY = ("field:title", "field:url")


class TrialDocument(NamedTuple):
    """`readers`: who may find it, in words."""

    report: FetchReport
    fields: Crawled
    readers: str


class Trial(NamedTuple):
    """`failures`: why a listing could not be read. `notes`: what else needs putting right.

    `offers`: each with its usual offer and the one with its option, as source_form.js reads them.
    """

    documents: list[TrialDocument]
    failures: list[str]
    notes: list[str]
    offers: list[tuple[Offers, str, str]]


def run(request: HttpRequest, source: ContentSource, clean: CleanSource) -> Trial:
    copy = as_stored(source)
    with transaction.atomic():
        with editors.limited(privileges_of(request), copy):
            store(copy, clean, db_clock.now())
        profile, audience = read_profile(Job.objects.get(source=copy)), audiences.in_words(copy)
        transaction.set_rollback(True)
    if not sees_what_is_read(request, profile.audience):
        return Trial([], [NOT_IN_THE_AUDIENCE], [], [])
    reports = trial(profile, clean.start_addresses)
    is_by_rule = profile.audience.kind == Audience.PERMISSIONS
    problems = [report.problem for report in reports if report.problem]
    found = Trial([], [], problems, _offers(reports, profile))
    for report in reports:
        if not (profile.traits.has_inventory and report.address.endswith("/")):
            readers = _rule_in_words(report) if is_by_rule else f"{audience}."
            found.documents.append(TrialDocument(report, _fields(report), readers))
        elif not report.is_listing:
            found.failures.append(report.verdict)
    rules = [report.rule for report in reports if report.rule and is_by_rule]
    if advice := name_holders.advice(rules):
        found.notes.append(advice)
    return found


def _offers(reports: list[FetchReport], profile: Profile) -> list[tuple[Offers, str, str]]:
    def for_the_script(offer: RuleOffer | None) -> str:
        if not offer:
            return ""
        later = profile.scope.rules[offer.position :]
        before = later[0].pattern.text if later else None
        return json.dumps({"rules": offer.rules, "before": before, "settings": offer.settings})

    pages = {report.address: report.page for report in reports if report.page}
    return [
        (offers, for_the_script(offers.usual), for_the_script(offers.with_option))
        for offers in new_offers(pages, profile)
    ]


def _rule_in_words(report: FetchReport) -> str:
    return access_steps.in_words(report.rule) if report.rule else ""


def _fields(report: FetchReport) -> Crawled:
    crawled = report.page.crawled if report.page else {}
    return {k: v for k, v in crawled.items() if k.startswith(_FIELD) and k not in _SHOWN_ANYWAY}
