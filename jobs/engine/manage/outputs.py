"""Adding, editing, testing and deleting outputs."""

import contextlib
import uuid
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from jobs.engine.core.unit_of_work import changing
from jobs.engine.delivery import output_secrets, senders
from jobs.engine.lifecycle import reindex
from jobs.engine.manage import embeddings, sources
from jobs.models import Embedding, Job, Output
from jobs.models.audit import AuditPhase
from jobs.models.output import Restricted
from jobs.outputs import folder, kind_named
from jobs.policy.common.job_states import JobState, NotNow
from jobs.policy.common.roles import Role
from jobs.store import deliveries, keyset
from jobs.store.trimming import UNTRIMMED, WITHHELD, Trimming

SETTINGS = ["name", "settings", "sealed_secrets", "authority", "field_names", "markdown"]
SETTINGS += ["batch_documents", "batch_mb", "audit_every", "repairs", "restricted"]
SETTINGS += ["passages", "embedding_model", "embedding_url"]


def living() -> QuerySet[Output]:
    return Output.objects.filter(deleting=False)


def jobs_of(output: Output) -> QuerySet[Job]:
    return Job.objects.filter(outputs=output).exclude(state=JobState.DELETING).order_by("pk")


def needs_refill(before: Output, after: Output) -> bool:
    place = kind_named(after.kind).place
    old, new = (output.settings | output_secrets.of(output) for output in (before, after))
    moved = any(old.get(name) != new.get(name) for name in place)
    shape = attrgetter("field_names", "markdown", "passages", "embedding_model", "embedding_url")
    return moved or shape(before) != shape(after)


@transaction.atomic
def save(output: Output, now: datetime) -> list[str]:
    """Saves the output and ends its back-off. Returns sentences on what follows from the edit."""
    before = Output.objects.filter(pk=output.pk).first() if output.pk else None
    follows = []
    if refills := before is not None and needs_refill(before, output):
        for job in jobs_of(output):
            reindex.resend(job.pk, now, output.pk)
        # An audit of the old destination must not lead to repairs in the new one.
        void = output.audits.exclude(phase=AuditPhase.ENDED, repairs=True).filter(error="")
        void.update(phase=AuditPhase.ENDED, ended_at=now, error="The output was changed since.")
        follows.append(
            "Every document is indexed again from its stored text."
            if output.is_built_in
            else "Every document is sent to it again. What was written elsewhere stays there."
        )
    if before and before.restricted != output.restricted:
        _apply_restricted(before, output, now)
        if not output.gets_restricted:
            follows.append("The restricted documents that it holds are removed from it.")
        elif not before.gets_restricted:
            follows.append("The restricted documents are sent to it from their stored text.")
    state: dict[str, object] = {"revision": uuid.uuid4(), "accepted_bytes": None, "notes": []}
    state |= {"spot_check_at": None if output.is_built_in else now, "retry_at": None}
    if refills and not output.is_built_in:
        state["looks_whole"] = False  # until it has been filled
    if before is None or before.audit_every != output.audit_every:
        is_audited = output.audit_every and kind_named(output.kind).can_audit()
        state["audit_at"] = now + output.audit_every if output.audit_every and is_audited else None
    vars(output).update(state)
    output.save(update_fields=[*SETTINGS, *state] if before else None)
    deliveries.take_back(deliveries.postponed(output.pk))
    embeddings.follow(output)
    return follows


def _apply_restricted(before: Output, after: Output, now: datetime) -> None:
    """Has each job send or withdraw what the new setting for restricted documents asks for."""
    for job in jobs_of(after):
        with contextlib.suppress(NotNow), changing(job.pk, now) as work:
            if after.restricted == Restricted.FILTERED:
                # The index may have lacked the field `access` so far, for public documents too.
                reindex.update_outputs(work, send=[after.pk])
            elif not (before.gets_restricted and after.gets_restricted):
                reindex.update_outputs(work, review=[after.pk])


def check_folder(typed: str) -> None:
    """Raises ValidationError unless an output's folder is under an allowed root.

    Only screens and the API need this check. A person with a shell can write anywhere anyway.
    """
    roots = [folder.usual_root(), *settings.OUTPUT_ROOTS]
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        if any(folder.path_for(typed).resolve().is_relative_to(r.resolve()) for r in roots):
            return
    raise ValidationError(
        f"It is not under an allowed root ({', '.join(map(str, roots))}). Add one to "
        "CRAWLADMIN_OUTPUT_ROOTS, and restart crawladmin."
    )


class Test(NamedTuple):
    works: bool
    verdict: str
    notes: list[str]


def try_connection(
    output: Output, role: Role = Role.ADMINISTRATOR, visible: Trimming = UNTRIMMED
) -> Test:
    """Tests an output, saved or not, without writing to it. `role` limits the details shown."""
    try:
        dimension = embeddings.try_model(output) if output.embedding_model else None
        with contextlib.closing(senders.sender_for(output, dimension)) as sender:
            notes = [output_secrets.without_secrets(note, output) for note in sender.check()]
        notes += [f"The model gives vectors of {dimension:,} numbers."] if dimension else []
    except Exception as error:
        told = output_secrets.full_reason if role.sees_settings else output_secrets.reason_of
        is_shown = visible.sees_answers_of(output.pk)
        return Test(False, told(error, output) if is_shown else f"It fails. {WITHHELD}", [])
    return Test(True, "It works.", notes if role.sees_settings else [])


def try_now(outputs: QuerySet[Output], now: datetime) -> None:
    """Ends the back-off of the outputs and their documents, and makes spot checks due now."""
    for pk in outputs.values_list("pk", flat=True):
        deliveries.take_back(deliveries.postponed(pk))
    Embedding.objects.filter(output__in=outputs).exclude(retry_at=None).update(retry_at=None)
    outputs.exclude(retry_at=None).update(retry_at=None)
    outputs.exclude(spot_check_at=None).update(spot_check_at=now)


def resend_refused(output: Output) -> int:
    count = 0
    for chunk in keyset.value_chunks(deliveries.refused(output.pk), ("id", "key"), 1000):
        deliveries.send_again(output.pk, [key for _, key in chunk])
        count += len(chunk)
    return count


@transaction.atomic
def delete(output: Output, now: datetime) -> None:
    """Marks the output as deleted. Raises NotNow.

    The remote index keeps its documents. An output worker later deletes our own rows.
    """
    if output.is_built_in:
        raise NotNow("The built-in search cannot be deleted. Take it off the sources instead.")
    for job in jobs_of(output):
        with contextlib.suppress(NotNow), sources.editing(job.source, now):
            job.outputs.remove(output)
    gone = {"name": f"deleted {uuid.uuid4().hex}", "sealed_secrets": "", "retry_at": None}
    Output.objects.filter(pk=output.pk).update(deleting=True, revision=uuid.uuid4(), **gone)
    Embedding.objects.filter(output=output).delete()


@transaction.atomic
def embed_again(output: Output, now: datetime) -> None:
    """For a server that runs another model under the old name. All its outputs are refilled."""
    if not output.embedding_model:
        raise NotNow("This output has no embedding model.")
    embeddings.replace_model(output)
    for one in embeddings.sharing_model(output):
        reindex.for_output("resend", one, now)
        Output.objects.filter(pk=one.pk).update(revision=uuid.uuid4())
        embeddings.follow(one)
