"""Previewing what an edit of a content source would cost, for an administrator to confirm."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from django.db import transaction

from jobs.engine.core.profiles import read_profile
from jobs.engine.lifecycle import control
from jobs.engine.manage import scope_preview, sources
from jobs.models import ContentSource, Forecast, Job
from jobs.policy.common.text import every
from jobs.policy.profile import Profile, full_crawl_cause, scope_differs
from jobs.policy.scope.hops import HopMode
from jobs.store import links


class Preview(NamedTuple):
    """`forecast` is set if the scope changes. A worker may still be computing its answer."""

    costs: list[str]
    forecast: Forecast | None

    @property
    def needs_confirming(self) -> bool:
        outlook = self.forecast and scope_preview.outlook_of(self.forecast)
        is_harmless = not self.forecast or (outlook and not (outlook.leaving or outlook.entering))
        return bool(self.costs) or not is_harmless


def preview(source: ContentSource, edit: Callable[[], object], now: datetime) -> Preview:
    """Makes the edit in a transaction, notes its effects, and rolls it back."""
    with transaction.atomic():
        job = Job.objects.get(source=source)
        before = read_profile(job)
        with sources.editing(source, now) as work:
            edit()
        kept = list(job.outputs.values_list("pk", flat=True))
        transaction.set_rollback(True)
    after = work.profile
    costs = _of_links(job, before, after)
    if job.indexed and (
        dropped := ", ".join(job.outputs.exclude(pk__in=kept).values_list("name", flat=True))
    ):
        documents = every(job.indexed, "document")
        costs.append(f"This takes {documents} out of: {dropped}. The text stays stored.")
    costs += _of_crawls(job, before, after)
    has_news = scope_differs(before, after) and (job.crawl_id or job.last_crawl_id)
    return Preview(costs, scope_preview.ask(job, after, now) if has_news else None)


def _of_crawls(job: Job, before: Profile, after: Profile) -> list[str]:
    cause = full_crawl_cause(before, after)
    if not (job.crawl and control.is_replaced_by_edits(job.state, job.crawl)):
        # If a full crawl is already due, the edit adds no cost.
        if not cause or job.full_crawl_cause:
            return []
        return [
            f"A full crawl will be needed, because {cause}. The next crawl downloads "
            f"{every(job.indexed, 'document')}, and search keeps working meanwhile."
        ]
    if cause:
        pass_or_crawl = "with a full pass" if after.intervals else "as a full crawl"
        return [f"The crawl under way starts over {pass_or_crawl}, because {cause}."]
    if bool(before.intervals) == bool(after.intervals):
        return []
    successor = "a continuous one" if after.intervals else "one last crawl, and then the job rests"
    again = " Its full pass starts over." if job.crawl.is_full else ""
    return [f"The crawl under way is replaced by {successor}.{again}"]


def _of_links(job: Job, before: Profile, after: Profile) -> list[str]:
    costs = []
    if before.hop_mode != after.hop_mode:
        costs.append(_of_mode(job, before.hop_mode, after.hop_mode))
    if before.store_links and not after.store_links:
        costs.append(
            "The stored links are deleted. Paths and broken links can no longer be shown, and "
            "storing links again will need a full crawl."
        )
    elif after.store_links and not before.store_links:
        documents = every(job.indexed, "document")
        costs.append(f"To learn the links, the next crawl downloads {documents}.")
    return costs


def _of_mode(job: Job, before: HopMode, after: HopMode) -> str:
    if before == HopMode.KEEP_FOREVER:
        return (
            "Lost links were not recorded, so the next crawl is full and downloads "
            f"{every(job.indexed, 'document')}. Nothing is removed as unreachable before it has "
            "finished."
        )
    if after == HopMode.KEEP_FOREVER:
        return (
            "A document that nothing links to any more stays for as long as its server delivers "
            "it. Leaving this mode later will need a full crawl."
        )
    if after == HopMode.KEEP_FOR_NOW:
        return (
            "A document that nothing links to any more stays until you go back to accurate, "
            "which will need no full crawl."
        )
    return (
        f"Lost links that are still in force: {links.lost(job.pk).count():,}. The end of the next "
        "crawl removes the documents that only they hold, subject to the brake. No full crawl is "
        "needed."
    )
