"""“Exclude and remove from search at once”, for chosen documents."""

import re
from collections.abc import Sequence
from datetime import datetime

import re2
from django.db.models import F

from jobs.engine.documents import removals
from jobs.engine.manage import sources
from jobs.engine.moving import moves
from jobs.models import ContentSource, CrawlRule, Document
from jobs.models.job import ChoreKind
from jobs.models.removal import RemovalKind
from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.patterns import LONGEST_PATTERN, MOST_RULES
from jobs.policy.common.job_states import NotNow
from jobs.policy.scope.crawl_rules import Action

_REASON = "It was excluded by hand."


def pattern_for(address: str, identity: Identity) -> str:
    """A crawl rule pattern for exactly this address. A very long one is matched by its start."""
    spelling = Identity(identity.dropped_parameters).of(address)
    if len(spelling) < LONGEST_PATTERN and not re.search(r"[*$]|^\w+://\[", spelling):
        return f"{spelling}$"
    cut = spelling[: LONGEST_PATTERN // 2 - 10]
    return f"regex:^{re2.escape(cut)}" + ("$" if cut == spelling else "")


def exclude(source: ContentSource, ids: Sequence[int], now: datetime) -> None:
    """Unindexes the documents, and puts an exclude rule for each first. Raises NotNow."""
    with sources.editing(source, now) as work:
        moves.check_at_rest(work.job)  # a rule for an old address would soon match nothing
        chosen = work.load(Document.objects.filter(job=work.job, id__among=ids).order_by("id"))
        present = set(source.rules.filter(action=Action.EXCLUDE).values_list("pattern", flat=True))
        patterns = dict.fromkeys(pattern_for(d.address, source.identity) for d in chosen)
        source.rules.filter(pattern__in=present.intersection(patterns)).delete()
        if source.rules.count() + len(patterns) > MOST_RULES:
            raise NotNow(f"A source may have {MOST_RULES:,} crawl rules. Write a wider one.")
        source.rules.update(position=F("position") + len(patterns))
        CrawlRule.objects.bulk_create(
            CrawlRule(source=source, position=n, pattern=p, match_case=not source.ignore_path_case)
            for n, p in enumerate(patterns)
        )
        removal = removals.begin(work, RemovalKind.EXCLUSION)
        for document in chosen:
            # Set at once, so that a running fetch cannot index it again before the rescope.
            document.verdict, document.verdict_reason = Action.EXCLUDE.value, _REASON
            document.is_trap = False
            if document.indexed:
                work.count_removed(document, removal, _REASON)
                work.unindex(document)
        work.add_chore(ChoreKind.RESCOPE)
