"""Counting what a move would do to a job's documents, and finding what it would leave behind."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Left, Lower
from django.db.models.lookups import In

from jobs.models import Document, HostRule, Job, Quota
from jobs.policy.addresses.moves import Move, Prefix
from jobs.policy.addresses.patterns import Pattern, parse_pattern
from jobs.policy.scope.crawl_rules import Action, Scope
from jobs.store import documents
from jobs.store.trimming import Trimming

# So many addresses are held against the new scope.
MOST_JUDGED = 3000
_MOST_EXAMPLES = 3
_MOST_TOLD = 10


class MoveCounts(NamedTuple):
    """`addresses` move, and `indexed` are among them. `arrived` lie under the new prefix already.

    `staying` are indexed elsewhere. Of the first `judged` indexed documents that move, `leaving`
    would be out of scope afterwards. `entering` counts the excluded addresses that would be in it.
    """

    addresses: int
    indexed: int
    arrived: int
    staying: int
    examples: list[tuple[str, str]]
    judged: int
    leaving: int
    entering: int
    why_leaving: str


def _under(prefix: Prefix) -> Q:
    def start(length: int) -> Left | Lower:
        return Lower(Left("address", length)) if prefix.ignores_case else Left("address", length)

    stem = prefix.stem.lower() if prefix.ignores_case else prefix.stem
    return Q(In(start(len(stem) + 1), [stem + sign for sign in ("", *"/?#;")]))


def count(job: Job, move: Move, before: Scope, after: Scope, visible: Trimming) -> MoveCounts:
    """Hidden documents are left out, or a count would tell whether a folder exists."""
    rows = visible.rows(documents.of_job(job.pk), job.pk)
    old, new, indexed = _under(move.old), _under(move.new), Q(indexed=True)
    moving = old & ~new if move.goes_deeper else old
    counts = rows.aggregate(
        moving=Count("pk", filter=moving),
        moving_indexed=Count("pk", filter=moving & indexed),
        arrived=Count("pk", filter=new & ~moving),
        staying=Count("pk", filter=indexed & ~moving & ~new),
    )
    pages = _first(rows.filter(moving, indexed))
    verdicts = (after.judge(move.of(a)) for a in pages if before.judge(a).action == Action.INCLUDE)
    leaving = [verdict.reason for verdict in verdicts if verdict.action != Action.INCLUDE]
    entering = sum(
        before.judge(a).action == Action.EXCLUDE != after.judge(move.of(a)).action
        for a in _first(rows.filter(moving, verdict=Action.EXCLUDE))
    )
    return MoveCounts(
        addresses=counts["moving"],
        indexed=counts["moving_indexed"],
        arrived=counts["arrived"],
        staying=counts["staying"],
        examples=[(address, move.of(address)) for address in pages[:_MOST_EXAMPLES]],
        judged=len(pages),
        leaving=len(leaving),
        entering=entering,
        why_leaving=next(iter(leaving), ""),
    )


def _first(rows: QuerySet[Document]) -> Sequence[str]:
    return list(rows.order_by("id").values_list("address", flat=True)[:MOST_JUDGED])


def left_behind(move: Move) -> list[str]:
    """Sentences on the quotas and host rules that stop applying. They are shared, so they stay."""
    named = [(f"The quota {quota}", quota.site) for quota in Quota.objects.all()]
    named += [(f"The host rule {rule.pattern}", rule.pattern) for rule in HostRule.objects.all()]
    name = move.old.server.partition(":")[0].rpartition(".")[2]  # saves compiling most patterns
    told = [
        f"{what} holds for the old place only. It stays, since other sources may need it. "
        "Add one for the new place if that needs it too."
        for what, text in named
        if (name in text or text.startswith(("/", "*", "regex:")))
        and _is_left(move, parse_pattern(text))
    ]
    more = len(told) - _MOST_TOLD
    return told[:_MOST_TOLD] + ([f"So do {more:,} more quotas and host rules."] if more > 0 else [])


def _is_left(move: Move, pattern: Pattern) -> bool:
    samples = (move.old.folder, move.old.origin + (pattern.path.rstrip("$") or "/"))
    return any(pattern.matches(one) and not pattern.matches(move.of(one)) for one in samples)
