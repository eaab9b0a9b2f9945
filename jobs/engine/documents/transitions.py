"""A document's changes of state: answered, recovered, failed, given up and forgotten."""

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import freshness
from jobs.models import Document
from jobs.models.crawl import Outcome
from jobs.policy.content.results import Answer, ErrorCause, Failed, Validators
from jobs.policy.scope.crawl_rules import Action


def answered(work: UnitOfWork, document: Document, answer: Answer, reason: str) -> None:
    """Records that the document was read, whatever the answer was."""
    # An approval that was given for the old cause must not cover the new one.
    if document.held and document.answer != answer:
        document.held_stamp = work.stamp()
    document.answer, document.answer_reason = answer.value, reason
    document.generation = work.job.generation
    document.new_redirect = document.not_found_key = document.skipped_type = None
    recovered(document)
    if answer != Answer.PAGE:
        document.points_to = document.copy_of = None
        work.count(document, None)


def recovered(document: Document) -> None:
    document.failed_crawls, document.failing_since, document.error = 0, None, ""
    document.error_cause = ErrorCause.OTHER.value
    document.failure_group_id = document.doubted_since = None


def keep_validators(document: Document, validators: Validators) -> None:
    document.etag, document.last_modified = validators.etag, validators.last_modified
    document.fresh_until = validators.fresh_until
    document.rendering, document.skipped_part = validators.rendering, validators.skipped_part


def distrust(document: Document) -> None:
    """Clears the validators, so that the next fetch downloads the document and its links."""
    keep_validators(document, Validators())
    document.links_fingerprint = None


def failed(
    work: UnitOfWork, document: Document, failure: Failed, group_id: int | None = None
) -> bool:
    """Counts the document as failed in this crawl. True if that used up its failure allowance.

    In a continuous crawl each check counts as a crawl, and only the first failure in a row is
    logged.
    """
    crawl, reason = work.crawl, failure.reason
    assert crawl
    is_booked = (document.counted_in_id, document.outcome) == (crawl.pk, Outcome.FAILED)
    if not (crawl.is_continuous and is_booked and document.failed_crawls):
        work.count(document, Outcome.FAILED, reason)
    document.failed_crawls += crawl.is_continuous or not is_booked
    document.failing_since = since = document.failing_since or work.now
    document.error, document.error_cause = reason, failure.cause.value
    if group_id != document.failure_group_id:
        document.failure_group_id, document.doubted_since = group_id, work.now if group_id else None
    if not work.profile.allowance.used_up(document.failed_crawls, since, work.now):
        return False
    row = f"{document.failed_crawls} {'checks' if crawl.is_continuous else 'crawls'} in a row"
    document.error = f"It has failed {row}, since {since:%Y-%m-%d}. {reason}"
    document.answer, document.points_to = Answer.GIVEN_UP.value, None
    document.copy_of = document.not_found_key = document.skipped_type = None
    document.failure_group_id = document.doubted_since = None
    distrust(document)
    return True


def forget(work: UnitOfWork, document: Document) -> None:
    """Clears what was fetched, so that the document is like new if it returns to the scope."""
    distrust(document)
    document.answer, document.answer_reason = Answer.NONE.value, ""
    document.copy_of = document.not_found_key = None
    if document.verdict != Action.EXCLUDE:
        document.skipped_type = None
    document.generation = document.fingerprint = document.size = document.milliseconds = None
    document.points_to = document.new_redirect = document.changed_at = None
    recovered(document)
    freshness.forget(document)
    document.due_at, document.tries = work.now, 0
