"""“Check now”, for one document or a filtered list."""

import uuid
from collections.abc import Sequence
from datetime import datetime

from jobs.engine.core.address_lookup import AddressMatch
from jobs.engine.core.profiles import profile_of
from jobs.engine.core.unit_of_work import UnitOfWork, working_on
from jobs.engine.lifecycle import control, sweep_timing
from jobs.models import Document
from jobs.models.document import State
from jobs.models.job import ChoreKind
from jobs.policy.addresses.routes import routes_above
from jobs.policy.addresses.urls import without_route
from jobs.policy.common.job_states import JobState, NotNow
from jobs.policy.scope.crawl_rules import Action
from jobs.store import frontier
from jobs.store.documents import DocumentFilter
from jobs.store.trimming import Trimming

_MOST_LIKELY = 50
_NEW = (
    "It is new to the job, so the start addresses, sitemaps, feeds and the pages above it are "
    "checked for a link to it."
)
_MAY_BE_HIDDEN = (
    "It is new to the job, or restricted. Only documents that you may open are checked for a link "
    "to it. To have a restricted document checked, use the token of someone who may open it."
)


def check_document(document: Document, now: datetime) -> JobState:
    """Puts the document first in line, and returns the job's new state. Raises NotNow."""
    if not document.in_scope:
        raise NotNow("It is out of scope, so it is not fetched.")
    return check_documents(document.job_id, [document.pk], now)


def check_documents(job_id: int, ids: Sequence[int], now: datetime) -> JobState:
    """Like `check_document`, for those of the documents that are in scope."""
    with working_on(job_id, now) as work:
        _have_a_crawl(work)
        put_first(work, ids)
    return JobState(work.job.state)


def documents_to_check(place: AddressMatch, visible: Trimming) -> tuple[list[int], str]:
    """The ids to check for an address that is reported as changed, and a sentence that says why.

    Only a link brings an address into scope. So for a new address, the documents that are likely to
    link to it are checked. No hidden document is, or the crawl's counts would tell that it exists.
    """
    job, address, document = place
    if document and document.in_scope:
        return [document.pk], "It is first in line to be checked."
    scope, may_be_hidden = profile_of(job).scope, not (document or visible.sees_all_of(job.pk))
    if not may_be_hidden and (verdict := scope.judge(address)).action == Action.EXCLUDE:
        return [], verdict.reason
    in_scope = visible.rows(Document.objects.filter(job=job, in_scope=True), job.pk).order_by("id")
    page = without_route(address).partition("?")[0]
    folders = [page[: end + 1] for end, sign in enumerate(page) if sign == "/"]
    above = [one for folder in folders[2:] for one in (folder, f"{folder}index.html")]
    keys = [scope.identity.key(one) for one in (*above, *routes_above(address))]
    likely = [in_scope.filter(key__among=keys)]
    if job.source.traits.follows_links:
        likely += [in_scope.filter(is_start=True), in_scope.filter(state=State.LISTING)]
    ids = {pk for rows in likely for pk in rows.values_list("id", flat=True)[:_MOST_LIKELY]}
    return sorted(ids), _MAY_BE_HIDDEN if may_be_hidden else _NEW


def check_list(job_id: int, chosen: DocumentFilter, now: datetime) -> JobState:
    """Like `check_document`, for all documents that match a filter. A worker finds them later."""
    with working_on(job_id, now) as work:
        _check_list(work, chosen)
    return JobState(work.job.state)


def accept_group(job_id: int, group_id: int, now: datetime) -> JobState:
    """Accepts a failure group's answer as real, and checks its documents again so they take it."""
    with working_on(job_id, now) as work:
        if not work.job.failure_groups.filter(pk=group_id).update(accepted=True):
            raise NotNow("Those documents no longer give that answer.")
        _check_list(work, DocumentFilter(group=group_id))
    return JobState(work.job.state)


def _check_list(work: UnitOfWork, chosen: DocumentFilter) -> None:
    _have_a_crawl(work)
    earlier = work.chore_details(ChoreKind.CHECK).get("filters", [])
    work.add_chore(ChoreKind.CHECK, filters=[*earlier, list(chosen)])


def _have_a_crawl(work: UnitOfWork) -> None:
    if work.unfinished is None or work.job.state == JobState.STOPPING:
        control.start_partial_crawl(work)


def put_first(work: UnitOfWork, ids: Sequence[int]) -> None:
    chosen = Document.objects.filter(id__among=ids, in_scope=True)
    if work.crawl and chosen.update(due_at=frontier.at_once(work.crawl), tries=0):
        frontier.wake_queues(work.job.pk, chosen.values_list("host", flat=True), work.now)
        sweep_timing.after_saving(work)
        # A new revision makes fetching workers drop their queues, and any fetch that began earlier.
        work.job.revision = uuid.uuid4()
        work.recount(at_once=True)
