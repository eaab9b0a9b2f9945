"""Who may find a document, and why one person does or does not: steps for an administrator."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from django.urls import reverse

from jobs.engine.access import audiences, identity_names, name_holders
from jobs.engine.diagnostics.explain import Explanation
from jobs.engine.diagnostics.explain_steps import INFO, PASSED, REFUSED, ExplainStep
from jobs.models import ContentSource, Document
from jobs.policy.access import identities, rules
from jobs.policy.access.audience import Audience
from jobs.policy.access.identities import Reader
from jobs.policy.access.rules import AccessDecision, AccessList, AccessRule
from jobs.policy.addresses.urls import origin_of, path_of
from jobs.store import access_rules

PERMISSIONS = "Permissions"
_UNREAD = "Its permissions have not been read yet. The next crawl reads them."
_MOST_NAMES = 10
_ACCOUNTS = {"uid": "Unix", "gid": "Unix", "unix": "Unix", "sid": "Windows"}


class Someone(NamedTuple):
    name: str
    reader: Reader


def added_to(explanations: list[Explanation], someone: Someone | None) -> list[Explanation]:
    return [_added_to(explanation, someone) for explanation in explanations]


def _added_to(explanation: Explanation, someone: Someone | None) -> Explanation:
    """The steps for a person come first, so that the summary answers the question about them."""
    document, source = explanation.document, explanation.job.source
    if document is None or not document.indexed:
        return explanation
    if someone is None:
        return explanation._replace(steps=[*explanation.steps, *who_may_find(document, source)])
    return explanation._replace(steps=[*_for(someone, document, source), *explanation.steps])


def who_may_find(document: Document, source: ContentSource) -> Iterator[ExplainStep]:
    yield _of_audience(source, INFO, f"{audiences.in_words(source)}.")
    rule = _own_rule(document, source)
    if rule and rule.problem:
        yield _withheld(rule)
    elif rule:
        names = identity_names.names_of(_named_in(rule))
        for one in rule.lists:
            told = f"{_owner_of(one, document)} {_entries_in_words(one, names)}."
            yield ExplainStep(PERMISSIONS, INFO, told)
        if not rule.lists:
            yield ExplainStep(PERMISSIONS, INFO, "Every account may open it, so everyone finds it.")
        yield from _unheld_names(rule)


def in_words(rule: AccessRule) -> str:
    """Whom a document's own permissions let in. It does not repeat the rule's problem."""
    if rule.problem:
        return "Only administrators."
    names = identity_names.names_of(_named_in(rule))
    told = ". Also needed: it ".join(_entries_in_words(one, names) for one in rule.lists)
    return f"It {told}." if told else "Everyone who may search."


def _named_in(rule: AccessRule) -> set[str]:
    return {entry.identity for one in rule.lists for entry in one.entries}


def _unheld_names(rule: AccessRule) -> Iterator[ExplainStep]:
    if advice := name_holders.advice([rule]):
        yield ExplainStep("Names", INFO, advice, reverse("people"))


def _for(someone: Someone, document: Document, source: ContentSource) -> Iterator[ExplainStep]:
    name, reader = someone
    if reader.sees_everything:
        yield _of_audience(source, PASSED, f"{name} is an administrator, and finds everything.")
        return
    rule = _own_rule(document, source)
    if rule and rule.problem:
        yield _withheld(rule)
    elif reader.doubt and (rule or source.audience_in_force.rule) != AccessRule():
        told = f"{name} finds no restricted documents for now. {reader.doubt}"
        yield ExplainStep("Identities", REFUSED, told)
    elif rule is None:
        yield _by_audience(someone, source)
    elif not rule.lists:
        yield ExplainStep(PERMISSIONS, PASSED, f"Every account may open it, so {name} finds it.")
    else:
        for decision in rule.decide(reader.identities):
            told = f"{_owner_of(decision.access_list, document)} {_decided(decision, someone)}"
            yield ExplainStep(PERMISSIONS, PASSED if decision.allows else REFUSED, told)


def _own_rule(document: Document, source: ContentSource) -> AccessRule | None:
    """None if the source's audience alone decides."""
    if document.rule_id == rules.REFUSED:
        return rules.unreadable(audiences.CRAWL_IS_REFUSED)
    if source.audience_in_force.kind != Audience.PERMISSIONS:
        return None
    return access_rules.by_id([document.rule_id]).get(document.rule_id, rules.unreadable(_UNREAD))


def _withheld(rule: AccessRule) -> ExplainStep:
    return ExplainStep(PERMISSIONS, REFUSED, f"Only administrators find it. {rule.problem}")


def _of_audience(source: ContentSource, verdict: str, text: str) -> ExplainStep:
    setting = reverse("source_edit", args=[source.pk], fragment="field-audience")
    return ExplainStep("Audience", verdict, text, setting)


def _by_audience(someone: Someone, source: ContentSource) -> ExplainStep:
    name, reader = someone
    kind, chosen = source.audience_in_force
    if kind == Audience.EVERYONE:
        return _of_audience(source, PASSED, f"Everyone who may search finds it, so {name} does.")
    if held := reader.identities.intersection(chosen):
        names = ", ".join(sorted(identity_names.names_of(held).values()))
        return _of_audience(source, PASSED, f"{name} is in the audience, which names {names}.")
    told = f"{name} is not in the source’s audience. {audiences.in_words(source)}."
    return _of_audience(source, REFUSED, told)


def _owner_of(access_list: AccessList, document: Document) -> str:
    if access_list.level == rules.OF_THE_SHARE:
        return "The share"
    if access_list.level == rules.OF_THE_DOCUMENT:
        return "The document"
    segments = path_of(document.address).split("/")[: access_list.level + 1]
    return f"The folder {origin_of(document.address)}{'/'.join(segments)}/"


def _decided(decision: AccessDecision, someone: Someone) -> str:
    name, reader = someone
    if entry := decision.entry:
        (named,) = identity_names.names_of([entry.identity]).values()
        verb = "allows" if entry.allows else "denies"
        return f"{verb} {name}, by its entry for {named}."
    needed = {_ACCOUNTS.get(identities.parts(e.identity)[0]) for e in decision.access_list.entries}
    held = {_ACCOUNTS.get(identities.parts(identity)[0]) for identity in reader.identities}
    lacking = " or ".join(sorted(filter(None, needed - held)))
    told = f"has no entry that names {name}"
    told += f", who has no {lacking} account." if lacking else "."
    entries = decision.access_list.entries
    if names := [e for e in entries if e.allows and identities.parts(e.identity)[0] == "name"]:
        listed = ", ".join(identities.parts(e.identity)[1] for e in names[:_MOST_NAMES])
        told += (
            f" It allows people by name ({listed}{', …' if names[_MOST_NAMES:] else ''}), and a "
            "user name does not count. Names are assigned on a person’s page under System, People."
        )
    return told


def _entries_in_words(access_list: AccessList, names: Mapping[str, str]) -> str:
    """Leaves out the denials at the end, since whoever no entry names is denied anyway."""
    runs = [
        (allows, ", ".join(names[entry.identity] for entry in entries))
        for allows, entries in groupby(access_list.entries, lambda entry: entry.allows)
    ]
    if runs and not runs[-1][0]:
        runs.pop()
    told = (f"{'allows' if allows else 'denies'} {named}" for allows, named in runs)
    return "; otherwise it ".join(told) or "allows nobody"
