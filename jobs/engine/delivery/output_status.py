"""An output's status for the screens: a sentence with its reason, and its counts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Subquery

from jobs.engine.core.status_sentences import Sentence
from jobs.engine.delivery import withheld
from jobs.models import Audit, Chore, Delivery, Embedding, Job, Output
from jobs.models.audit import AuditPhase
from jobs.models.job import ChoreKind
from jobs.models.output import Trouble
from jobs.outputs import kind_named
from jobs.policy.common import progress_rate
from jobs.store.bulk import CountUpTo

# Screens stop counting rows here, to stay fast.
MOST_COUNTED = 10_000


class OutputStatus(NamedTuple):
    """What the screens show of one output. `live` means that it is still changing.

    A `backlog` above MOST_COUNTED is the output worker's last count, and may be out of date.
    `unembedded` documents await vectors. Except in the built-in search, the backlog counts them.
    `withheld` restricted documents are not in the output. `held` ones are, until someone decides.
    """

    output: Output
    kind: str
    status: Sentence
    backlog: int
    refused: int
    rate: float
    audit: Audit | None
    live: bool
    embedding: Embedding | None
    unembedded: int
    withheld: int
    held: int


def status_of(output: Output, now: datetime) -> OutputStatus:
    return statuses([output], now)[0]


def statuses(outputs: Sequence[Output], now: datetime) -> list[OutputStatus]:
    own = Delivery.objects.filter(output=OuterRef("pk"))
    found = Output.objects.filter(id__among=[output.pk for output in outputs]).values(
        "pk",
        waiting=CountUpTo(own.filter(pending=True), MOST_COUNTED + 1),
        refused=CountUpTo(own.exclude(refusal=""), MOST_COUNTED),
        unembedded=CountUpTo(own.filter(awaits_vectors=True), MOST_COUNTED),
        has_any=Exists(own),
        has_confirmed=Exists(own.filter(pending=False, refusal="")),
        is_filling=Exists(
            Chore.objects.filter(job__outputs=OuterRef("pk"), kind=ChoreKind.OUTPUTS)
        ),
        audit_id=Subquery(Audit.objects.filter(output=OuterRef("pk")).values("id")[:1]),
    )
    facts: dict[int, Any] = {row["pk"]: row for row in found}
    audits = {
        a.output_id: a
        for a in Audit.objects.filter(id__among=[f["audit_id"] or 0 for f in facts.values()])
    }
    emptied = Job.objects.exclude(emptied_outputs=[]).values_list("emptied_outputs", flat=True)
    reset = {pk for ids in emptied for pk in ids}
    restricted, undecided = withheld.by_output(outputs), withheld.held(outputs)
    with_model = [output.pk for output in outputs if output.embedding_model]
    embeddings = {one.output_id: one for one in Embedding.objects.filter(output__in=with_model)}

    def of(output: Output, fact: Any) -> OutputStatus:
        backlog, audit = fact["waiting"], audits.get(output.pk)
        backlog = max(backlog, output.backlog) if backlog > MOST_COUNTED else backlog
        backlog += 0 if output.is_built_in else fact["unembedded"]
        embedding = fact["embedding"] = embeddings.get(output.pk)
        held = fact["held"] = undecided.get(output.pk, 0)
        absent = fact["withheld"] = max(restricted[output.pk] - held, 0)
        status = _sentence(output, fact, audit, output.pk in reset)
        rate, label = progress_rate.rate(output.samples, now), kind_named(output.kind).label
        live = status.tone == "busy" or bool(output.trouble or (embedding and embedding.trouble))
        counts = backlog, fact["refused"], rate
        return OutputStatus(
            output, label, status, *counts, audit, live, embedding, fact["unembedded"], absent, held
        )

    return [of(output, facts[output.pk]) for output in outputs if output.pk in facts]


def _sentence(output: Output, fact: Any, audit: Audit | None, was_reset: bool) -> Sentence:
    if output.trouble:
        tone = "waiting" if output.trouble == Trouble.BUSY else "trouble"
        return Sentence(output.get_trouble_display(), tone, "next try", output.retry_at)
    if (embedding := fact["embedding"]) and embedding.trouble:
        if embedding.trouble == Trouble.BUSY:
            return Sentence("Its model asks for less", "waiting", "next try", embedding.retry_at)
        return Sentence("Its embedding model is down", "trouble", "next try", embedding.retry_at)
    if audit and audit.phase != AuditPhase.ENDED:
        return Sentence(f"Auditing: {audit.get_phase_display().lower()}", "busy")
    if fact["waiting"] or fact["is_filling"]:
        return Sentence("Catching up", "busy")
    if fact["unembedded"]:
        return Sentence("Embedding passages", "busy")
    if audit and audit.needs_repair:
        return Sentence("It differs from what it should hold", "trouble")
    if not output.looks_whole and fact["has_confirmed"]:
        return Sentence("It lacks documents that it had confirmed", "trouble")
    if fact["held"]:
        return Sentence("It holds restricted documents, and waits for a decision", "trouble")
    if not fact["has_any"]:
        is_barred = fact["withheld"] and not was_reset
        return Sentence("Empty, as all documents are restricted" if is_barred else "Empty", "calm")
    if was_reset:
        return Sentence("Incomplete since its reset", "waiting")
    if fact["refused"]:
        return Sentence("It has everything but what it refused", "waiting")
    if fact["withheld"]:
        return Sentence("It has everything but the restricted documents", "good")
    return Sentence("It has everything that was sent to it", "good")
