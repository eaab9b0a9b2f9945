"""The crawl rule that excludes or includes one branch of a source's map."""

from typing import NamedTuple

from django.db.models import F

from jobs.engine.core.profiles import profile_of, read_profile
from jobs.models import ContentSource, CrawlRule, Job
from jobs.policy.access.audience import Audience
from jobs.policy.addresses import folders
from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.patterns import LONGEST_PATTERN, MOST_RULES, parse_pattern
from jobs.policy.addresses.urls import name_of, origin_of, server_of
from jobs.policy.common.job_states import NotNow
from jobs.policy.scope.crawl_rules import Action, Scope
from jobs.store import trimming
from jobs.store.folder_tree import Branch, FolderTree


class BranchRule(NamedTuple):
    """`spelling` is the folder's address as crawl rules see it."""

    action: Action
    pattern: str
    spelling: str


def action_for(branch: Branch, scope: Scope) -> Action:
    """The rule to offer. A branch above the start folder is out of scope, but leads into it."""
    verdict = scope.judge(branch.address)
    is_out = verdict.setting == "rules" or branch.excluded == branch.known
    return Action.INCLUDE if verdict.action == Action.EXCLUDE and is_out else Action.EXCLUDE


def rule_for(job: Job, folder: str, action: Action) -> BranchRule:
    """Raises NotNow."""
    spelling = Identity(job.source.identity.dropped_parameters).of(folder)
    hosts = FolderTree(job.pk, trimming.UNTRIMMED).hosts_like(name_of(server_of(folder)))
    # Only a plain pattern names a host, which the address guard asks for.
    names_a_host = action == Action.INCLUDE and not profile_of(job).scope.names(folder)
    if names_a_host or _is_public(job):
        pattern = folders.simplest_pattern(spelling, map(origin_of, hosts))
    else:  # the console shows this form only to those who may open all the source's documents
        pattern = folders.exact_pattern(spelling)
    if len(pattern) > LONGEST_PATTERN:
        raise NotNow("That folder’s address is too long for a rule. Choose a folder above it.")
    return BranchRule(action, pattern, spelling)


def _is_public(job: Job) -> bool:
    is_for_everyone = job.source.audience_in_force.kind == Audience.EVERYONE
    return is_for_everyone and not trimming.refused(job.pk).exists()


def add(source: ContentSource, rule: BranchRule) -> None:
    """For use inside `sources.editing`. Raises NotNow.

    An exclude rule goes first. An include rule goes just before the rule that excludes the folder,
    so that the narrower exclusions above that one hold. If the folder's own exclude rule was all
    that kept it out, that rule is deleted and none is added.
    """
    forms = [folders.simplest_pattern(rule.spelling, ()), folders.exact_pattern(rule.spelling)]
    own = source.rules.filter(pattern__in=forms)
    if rule.action == Action.EXCLUDE:
        own.delete()
        position = 0
    else:
        own.filter(action=Action.EXCLUDE).delete()
        if _scope_of(source).judge(rule.spelling).action != Action.EXCLUDE:
            return
        own.delete()
        position = _place_to_include(source, rule.spelling)
    if source.rules.count() >= MOST_RULES:
        raise NotNow(f"A source may have {MOST_RULES:,} crawl rules. Write a wider one.")
    source.rules.filter(position__gte=position).update(position=F("position") + 1)
    CrawlRule.objects.create(
        source=source,
        position=position,
        action=rule.action,
        pattern=rule.pattern,
        match_case=not source.ignore_path_case,
    )


def _scope_of(source: ContentSource) -> Scope:
    return read_profile(Job.objects.get(source=source)).scope


def _place_to_include(source: ContentSource, folder: str) -> int:
    place = 0
    for row in source.rules.order_by("position"):
        pattern = parse_pattern(row.pattern, row.match_case)
        if row.action == Action.EXCLUDE and pattern.matches(folder):
            return row.position
        place = row.position + 1
    return place
