"""Documents, Explain, and “this address changed”."""

import contextlib
from collections import defaultdict
from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Body, Query, Status
from ninja.errors import HttpError
from pydantic import BaseModel, ConfigDict, Field

from jobs import tasks
from jobs.api.base import (
    USUAL_LIMIT,
    As,
    Cursor,
    Filter,
    Id,
    Limit,
    ResultPage,
    answers,
    example,
    page,
    router,
    visible_as,
)
from jobs.config import history, schemas
from jobs.config.values import invalid
from jobs.engine.access import access_steps
from jobs.engine.access.access_steps import Someone
from jobs.engine.core import address_lookup
from jobs.engine.diagnostics import explain
from jobs.engine.documents import freshness
from jobs.engine.lifecycle import check_now
from jobs.models import Document, DocumentText, Job
from jobs.models.document import State
from jobs.policy.addresses.urls import AddressError
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import TeamRole
from jobs.policy.common.text import one_line
from jobs.policy.content.structure import Section
from jobs.store import db_clock, documents
from jobs.store.deliveries import output_key
from jobs.store.documents import Only
from jobs.store.trimming import Trimming
from jobs.views.access import actor_of, refusal_about, role_of, visible_to
from jobs.views.documents.visible_documents import document_or_404, documents_of, reasons_for
from jobs.views.shared import LARGEST_ID, job_or_404

routes = router("Documents", to_write=TeamRole.OPERATOR)


class ShownDocument(BaseModel):
    id: int
    source: int
    key: str = Field(description="Its id in every output.")
    address: str
    state: State
    reason: str
    indexed: bool
    depth: int | None
    redirects: int | None
    server_hops: int | None
    checked_at: datetime | None
    changed_at: datetime | None
    next_check_at: datetime | None


class WholeDocument(ShownDocument):
    title: str = ""
    text: str = ""
    markdown: str = Field("", description="The text with its headings, lists, tables and code.")
    sections: list[Section] = []
    properties: dict[str, Any] = {}


class Changes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    addresses: list[schemas.Text] = Field(max_length=1000)


class ChangeReceipt(BaseModel):
    address: str
    source: int | None
    checks: int = Field(description="How many documents are checked for it.")
    message: str


class ExplainedStep(BaseModel):
    name: str
    verdict: str = Field(description="passed, waits, refused or info.")
    text: str
    setting: str = Field(description="The path of the screen that would change it.")
    at: datetime | None = Field(description="A time that follows the text.")
    items: list[str] = Field(description="Listed under the text, such as what a page loaded.")


class Explained(BaseModel):
    source: int
    name: str
    document: int | None
    indexed: bool
    summary: str
    steps: list[ExplainedStep]


class Explanations(BaseModel):
    address: str
    sources: list[Explained] = Field(description="Empty if no source covers the address.")


def _fields(request: HttpRequest, found: list[Document], job: Job) -> list[dict[str, Any]]:
    source, checked = job.source, freshness.last_checks(found, job)
    reasons = reasons_for(request, found, job)
    return [
        vars(document)
        | {"source": source.pk, "reason": reasons[document.pk]}
        | {"key": output_key(source.uuid, document.lasting_key), "checked_at": checked[document.pk]}
        for document in found
    ]


@routes.get("/sources/{source_id}/documents", response=answers(ResultPage[ShownDocument]))
def list_documents(
    request: HttpRequest,
    source_id: Id,
    state: State | None = None,
    q: Annotated[str, Query(description="A part of the address.")] = "",
    only: Annotated[Only | None, Query(description="As the job’s page counts them.")] = None,
    skipped_type: Annotated[str, Query(description="Skipped files of one type, such as png.")] = "",
    folder: Annotated[str, Query(description="A folder’s address, as the map gives it.")] = "",
    copy_of: Annotated[
        int | None,
        Query(ge=0, le=LARGEST_ID, description="The copies of the document with this id."),
    ] = None,
    cursor: Cursor = "",
    limit: Limit = USUAL_LIMIT,
) -> Any:
    job = job_or_404(source_id)
    chosen = documents.DocumentFilter(
        state or "",
        part=one_line(q),
        only=only or "",
        skipped_type=one_line(skipped_type),
        folder=one_line(folder),
        copy_of=None if copy_of is None else document_or_404(request, copy_of).key,
    )
    rows = documents_of(request, job).filter(chosen.condition)
    return page(rows, cursor, limit, lambda found: _fields(request, found, job))


@routes.get("/documents/{document_id}", response=answers(WholeDocument))
def get_document(request: HttpRequest, document_id: Id) -> Any:
    document = document_or_404(request, document_id)
    content = DocumentText.objects.filter(document=document).first()
    names = ("title", "text", "markdown", "sections", "properties")
    shown = _fields(request, [document], job_or_404(document.job.source_id))[0]
    return shown | {name: getattr(content, name) for name in names if content}


def _address(visible: Trimming, typed: str, key: str, source_id: int | None = None) -> str:
    try:
        return address_lookup.read_address(one_line(typed), source_id, visible)
    except AddressError as error:
        raise invalid(key, str(error)) from None


def _with_access(
    request: HttpRequest, name: str | None, found: list[explain.Explanation]
) -> list[explain.Explanation]:
    if role_of(request) == Role.ADMINISTRATOR:
        reader = visible_as(request, name).reader
        return access_steps.added_to(found, Someone(one_line(name), reader) if name else None)
    if name is not None:
        raise HttpError(403, "Only an administrator may ask this for someone else.")
    return found


@routes.get("/explain", response=answers(Explanations))
def explain_address(
    request: HttpRequest,
    address: Annotated[str, Query(example="https://intranet.example.com/news/1")],
    source: Filter = None,
    name: As = None,
) -> Any:
    """Why it is in the index or is not, step by step, for each source that it concerns.

    An administrator also learns who may find it or, with `as`, why that person does or does not.
    """
    visible = visible_to(request)
    address = _address(visible, address, "address", source)
    sources = [
        Explained(
            source=found.job.source_id,
            name=found.job.source.name,
            document=found.document.pk if found.document else None,
            indexed=found.is_indexed,
            summary=found.summary,
            steps=[ExplainedStep(**step._asdict()) for step in found.steps],
        )
        for found in _with_access(
            request, name, explain.explain(address, source, db_clock.now(), visible)
        )
    ]
    return Explanations(address=address, sources=sources)


@routes.post(
    "/changes",
    response=answers(list[ChangeReceipt], 202),
    openapi_extra=example(addresses=["https://intranet.example.com/news/1"]),
)
def addresses_changed(request: HttpRequest, changes: Body[Changes]) -> Any:
    """For a CMS to call when it has published, edited or deleted pages.

    They are checked ahead of all else, within the pace, the quotas and the run windows. Only
    documents that the token's maker may open, in sources that they may operate, are checked.
    """
    visible, typed = visible_to(request), enumerate(changes.addresses)
    addresses = [_address(visible, one, f"addresses[{n}]") for n, one in typed]
    receipts, by_job = [], defaultdict(set)
    asked: dict[Job, list[str]] = defaultdict(list)
    for address in addresses:
        places = address_lookup.find(address, visible=visible)
        for place in places:
            told = refusal_about(request, place.job.source, TeamRole.OPERATOR)
            ids, message = ([], told) if told else check_now.documents_to_check(place, visible)
            by_job[place.job].update(ids)
            asked[place.job] += [address] if ids else []
            source = place.job.source_id
            receipts.append(
                ChangeReceipt(address=address, source=source, checks=len(ids), message=message)
            )
        if not places:
            unknown = explain.why_unknown(address, visible)
            receipts.append(ChangeReceipt(address=address, source=None, checks=0, message=unknown))
    for job, chosen in by_job.items():
        with contextlib.suppress(Job.DoesNotExist):
            if chosen:
                check_now.check_documents(job.pk, sorted(chosen), db_clock.now())
                history.note_checks(actor_of(request), job.source, "Check now", asked[job])
    tasks.wake()
    return Status(202, receipts)
