"""Outputs, their actions and their audits."""

from datetime import datetime
from functools import partial
from typing import Any, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Body, Status
from pydantic import BaseModel, Field

from jobs import tasks
from jobs.api.base import (
    USUAL_LIMIT,
    As,
    BearerToken,
    Cursor,
    Id,
    Limit,
    ResultPage,
    answers,
    each,
    example,
    page,
    router,
    visible_as,
)
from jobs.config import history, schemas
from jobs.config import outputs as settings_of
from jobs.config.values import fields_of, masked
from jobs.engine.delivery import audits, senders
from jobs.engine.delivery.output_status import OutputStatus, statuses
from jobs.engine.lifecycle import reindex
from jobs.engine.manage import outputs
from jobs.models import Audit, Difference, Output
from jobs.models.audit import AuditPhase
from jobs.outputs import kind_named
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role
from jobs.store import db_clock, deliveries
from jobs.views.access import actor_of, role_of, visible_to

routes = router("Outputs")
_OPERATORS = BearerToken(Role.OPERATOR)


class ShownEmbedding(BaseModel):
    embedded: int = Field(description="Passages that the model was asked for.")
    reused: int = Field(description="Passages whose vector was stored already.")
    waiting: int = Field(description="Documents that await vectors, counted up to 10,000.")
    dimension: int | None
    is_down: bool
    last_error: str


class ShownOutput(BaseModel):
    id: int
    settings: schemas.OutputKeys = Field(
        description="Only `name` and `kind`, unless the token has an administrator’s rights."
    )
    status: str
    backlog: int
    refused: int
    withheld: int = Field(description="Restricted documents that it is not given.")
    held: int = Field(description="Restricted documents that it holds, until someone decides.")
    rate: float = Field(description="Documents a second.")
    sent: int
    is_down: bool
    last_error: str
    last_error_at: datetime | None
    embedding: ShownEmbedding | None = Field(description="Null if it has no embedding model.")


class Tested(BaseModel):
    works: bool
    verdict: str
    notes: list[str]


class AccessFilter(BaseModel):
    field: str = Field(description="The output’s name for `access`.")
    values: list[str] | None = Field(
        description="The values of that field that the person may find. Null for an "
        "administrator, who may find every document."
    )
    filter: dict[str, Any] | str | None = Field(
        description="A query for OpenSearch’s or Elasticsearch’s `bool.filter`, Solr’s `fq`, or "
        "Meilisearch’s `filter`, or a condition in SQL. Null for a kind of output that has no "
        "queries."
    )
    doubt: str = Field(description="Why the person finds only public documents for now, if so.")


class ShownAudit(BaseModel):
    id: int
    phase: AuditPhase
    cause: str
    repairs: bool
    asked_at: datetime
    ended_at: datetime | None
    error: str
    matching: int
    missing: int
    stale: int
    extra: int
    foreign: int = Field(description="Other people's documents, which are never touched.")
    unjudged: int


class Named(BaseModel):
    """A document that an audit or an output has something to say of."""

    key: str = Field(description="Its id in the output.")
    kind: Literal["missing", "stale", "extra", "foreign", "refused"]
    address: str
    reason: str


def _output(output_id: int) -> Output:
    return get_object_or_404(outputs.living(), pk=output_id)


def _settings(request: HttpRequest, output: Output) -> Any:
    if role_of(request).sees_settings:
        return masked(settings_of.describe(output))
    return fields_of(output, "name", "kind")


def _shown(request: HttpRequest, rows: list[Output]) -> list[ShownOutput]:
    return [
        ShownOutput(
            id=row.output.pk,
            settings=_settings(request, row.output),
            status=row.status.text,
            backlog=row.backlog,
            refused=row.refused,
            withheld=row.withheld,
            held=row.held,
            rate=row.rate,
            sent=row.output.sent,
            is_down=bool(row.output.trouble),
            last_error=visible_to(request).of_output(row.output.pk, row.output.error),
            last_error_at=row.output.error_at,
            embedding=_embedding(request, row),
        )
        for row in statuses(rows, db_clock.now())
    ]


def _embedding(request: HttpRequest, row: OutputStatus) -> ShownEmbedding | None:
    if (embedding := row.embedding) is None:
        return None
    return ShownEmbedding(
        **fields_of(embedding, "embedded", "reused", "dimension"),
        waiting=row.unembedded,
        is_down=bool(embedding.trouble),
        last_error=visible_to(request).of_output(row.output.pk, embedding.error),
    )


def _audit(request: HttpRequest, audit: Audit) -> dict[str, Any]:
    return vars(audit) | {"error": visible_to(request).of_output(audit.output_id, audit.error)}


def _save(request: HttpRequest, output: Output, given: schemas.OutputKeys) -> ShownOutput:
    with history.recording(actor_of(request), output):
        settings_of.save(output, given, False, db_clock.now())
    tasks.wake()
    return get_output(request, output.pk)


@routes.get("/outputs", response=answers(ResultPage[ShownOutput]))
def list_outputs(request: HttpRequest, cursor: Cursor = "", limit: Limit = USUAL_LIMIT) -> Any:
    return page(outputs.living(), cursor, limit, partial(_shown, request))


@routes.post(
    "/outputs",
    response=answers(ShownOutput, 201),
    openapi_extra=example(name="Files", kind="folder", path="files"),
)
def add_output(request: HttpRequest, settings: Body[schemas.OutputKeys]) -> Any:
    """To fill it, name it among a source's `outputs`."""
    return Status(201, _save(request, Output(), settings))


@routes.get("/outputs/{output_id}", response=answers(ShownOutput))
def get_output(request: HttpRequest, output_id: Id) -> Any:
    return _shown(request, [_output(output_id)])[0]


@routes.patch(
    "/outputs/{output_id}",
    response=answers(ShownOutput),
    openapi_extra=example(batch_documents=500),
)
def edit_output(request: HttpRequest, output_id: Id, settings: Body[schemas.OutputKeys]) -> Any:
    return _save(request, _output(output_id), settings)


@routes.delete("/outputs/{output_id}", response=answers(None, 204))
def delete_output(request: HttpRequest, output_id: Id) -> Any:
    """What it holds stays there."""
    with history.recording(actor_of(request), output := _output(output_id)):
        outputs.delete(output, db_clock.now())
    tasks.wake()
    return Status(204, None)


@routes.post("/outputs/{output_id}/test", response=answers(Tested), auth=_OPERATORS)
def test_connection(request: HttpRequest, output_id: Id) -> Any:
    history.note(actor_of(request), output := _output(output_id), "Test connection")
    return outputs.try_connection(output, role_of(request), visible_to(request))._asdict()


@routes.get("/outputs/{output_id}/filter", response=answers(AccessFilter))
def get_filter(
    request: HttpRequest,
    output_id: Id,
    name: As = None,
    syntax: Literal["opensearch", "elasticsearch", "solr", "meilisearch", "pgvector"] | None = None,
) -> Any:
    """The filter that trims a search in this output to what a person may find.

    `syntax` is for an engine that you fill yourself, from a webhook or a folder.
    """
    output, visible = _output(output_id), visible_as(request, name)
    if output.is_built_in:
        raise NotNow("The built-in search trims by itself. Use /api/v1/search with `as`.")
    if not (field := senders.access_field(output)):
        raise NotNow("The field “access” is left out under this output’s “Field names”.")
    values = visible.access_keys
    written = kind_named(syntax or output.kind).access_filter(field, values)
    return AccessFilter(field=field, values=values, filter=written, doubt=visible.reader.doubt)


@routes.get("/outputs/{output_id}/refused", response=answers(ResultPage[Named]))
def list_refused(
    request: HttpRequest, output_id: Id, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    def show(row: Any) -> Named:
        address = row.document.address if row.document else ""
        return Named(key=row.key, kind="refused", address=address, reason=row.refusal)

    rows = visible_to(request).rows(deliveries.refused(_output(output_id).pk))
    return page(rows.select_related("document"), cursor, limit, each(show))


@routes.get("/outputs/{output_id}/audits", response=answers(ResultPage[ShownAudit]))
def list_audits(
    request: HttpRequest, output_id: Id, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    """The newest first."""
    show = each(partial(_audit, request))
    return page(_output(output_id).audits.all(), cursor, limit, show, newest_first=True)


@routes.post("/outputs/{output_id}/audits", response=answers(ShownAudit, 202), auth=_OPERATORS)
def start_audit(request: HttpRequest, output_id: Id, repair: bool = False) -> Any:
    """Or returns the one under way."""
    audit = audits.ask(output := _output(output_id), audits.ASKED, repair, db_clock.now())
    history.note(actor_of(request), output, "Audit and repair" if repair else "Audit")
    tasks.wake()
    return Status(202, _audit(request, audit))


@routes.get("/audits/{audit_id}", response=answers(ShownAudit))
def get_audit(request: HttpRequest, audit_id: Id) -> Any:
    return _audit(request, get_object_or_404(Audit, pk=audit_id))


@routes.get("/audits/{audit_id}/differences", response=answers(ResultPage[Named]))
def list_differences(
    request: HttpRequest, audit_id: Id, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    """Only an output's latest audit keeps them."""
    rows = Difference.objects.filter(audit=get_object_or_404(Audit, pk=audit_id))
    return page(visible_to(request).rows(rows), cursor, limit, each(vars))


@routes.post("/outputs/{output_id}/reset", response=answers(ShownOutput))
def reset_output(request: HttpRequest, output_id: Id) -> Any:
    """Takes out all that this output wrote, and makes a full crawl of its sources due."""
    reindex.for_output("reset", output := _output(output_id), db_clock.now())
    history.note(actor_of(request), output, "Reset")
    tasks.wake()
    return get_output(request, output_id)


@routes.post("/outputs/{output_id}/embed-again", response=answers(ShownOutput))
def embed_again(request: HttpRequest, output_id: Id) -> Any:
    """For a server that runs another model under the old name. All its outputs are refilled."""
    outputs.embed_again(output := _output(output_id), db_clock.now())
    history.note(actor_of(request), output, "Embed again")
    tasks.wake()
    return get_output(request, output_id)


@routes.post("/outputs/{output_id}/{action}", response=answers(ShownOutput), auth=_OPERATORS)
def tell_output(
    request: HttpRequest,
    output_id: Id,
    action: Literal["reindex", "resend", "resend-refused", "repair"],
) -> Any:
    """`repair` mends what the latest audit found."""
    output = _output(output_id)
    if action == "repair":
        audits.repair(output)
    elif action == "resend-refused":
        outputs.resend_refused(output)
    else:
        reindex.for_output(action, output, db_clock.now())
    history.note(actor_of(request), output, action.replace("-", " ").capitalize())
    tasks.wake()
    return get_output(request, output_id)
