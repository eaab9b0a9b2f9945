"""Estimating a continuous job's freshness from a sample, and planning its budget of checks."""

import contextlib
import time
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.documents import freshness
from jobs.models import Document, Job, Survey
from jobs.models.job import ChoreKind
from jobs.policy.content.results import Answer
from jobs.policy.scheduling import check_budget
from jobs.policy.scheduling.change_rates import gaps_in
from jobs.store import documents

SAMPLE = 1000
_REST = 30  # the rest between two surveys, as a multiple of the time that one takes
# When the number of documents has changed by this fraction, every next check is planned again.
_DRIFT = 0.25
_LONGEST_REST = timedelta(hours=1)


def take(job: Job, now: datetime) -> None:
    """Takes a survey of the job if one is due. The sample is read without the job's lock."""
    terms, last = job.intervals.terms, freshness.survey_of(job)
    if terms is None or job.crawl is None or job.crawl.full_pass or (last and last.due_at > now):
        return
    started = time.monotonic()
    planned = documents.of_job(job.pk).filter(in_scope=True, next_check_at__isnull=False)
    fixed = Q(depth=0) | Q(answer=Answer.FEED, ttl__isnull=False) | Q(failed_crawls__gt=0)
    pages = _sample(job, planned.filter(fixed), True) + _sample(job, planned.exclude(fixed), False)
    if not pages:
        return
    survey, count = (
        check_budget.BudgetSample(pages, terms),
        round(sum(page.stands_for for page in pages)),
    )
    values: dict[str, Any] = {
        **survey.plan._asdict(),
        **survey.present._asdict(),
        "terms": freshness.terms_of(job),
        "has_evidence": sum(bool(page.gaps) for page in pages) > len(pages) / 5,
        "curve": survey.curve(),
    }
    took = timedelta(seconds=time.monotonic() - started)
    values["due_at"] = now + max(min(terms.minimum, _LONGEST_REST), _REST * took)
    is_new = last is None or abs(count - last.documents) > _DRIFT * last.documents
    values["documents"] = count if is_new or last is None else last.documents
    with contextlib.suppress(Job.DoesNotExist), working_on(job.pk, now) as work:
        Survey.objects.update_or_create(job_id=job.pk, defaults=values)
        if terms.checks and is_new:
            work.add_chore(ChoreKind.RESCHEDULE)


def _sample(job: Job, found: QuerySet[Document], is_fixed: bool) -> list[check_budget.SampledPage]:
    """Samples the lowest keys. Keys are hashes, so the sample is fair and changes little."""
    sample = list(found.order_by("key")[:SAMPLE])
    stands_for = found.count() / SAMPLE if len(sample) == SAMPLE else 1
    return [
        check_budget.SampledPage(
            document.address,
            gaps_in(freshness.recent_checks(document, job)),
            check_budget.days(
                max(document.next_check_at - document.checked_at, timedelta(seconds=1))
            ),
            is_fixed,
            stands_for,
        )
        for document in sample
        if document.next_check_at and document.checked_at
    ]
