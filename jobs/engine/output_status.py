"""How an output stands, as a sentence with its reason."""

from datetime import datetime
from typing import NamedTuple

from jobs.engine.status import Sentence
from jobs.models import Audit, Chore, Job, Output
from jobs.models.output import Trouble
from jobs.outputs import kind_named
from jobs.policy import progress
from jobs.store import deliveries

# No page counts further than this.
MOST_COUNTED = 10_000


class Standing(NamedTuple):
    """A `backlog` above MOST_COUNTED is as its courier last counted it. `live`: it is changing."""

    output: Output
    kind: str
    status: Sentence
    backlog: int
    refused: int
    rate: float
    audit: Audit | None
    live: bool


def standing(output: Output, now: datetime) -> Standing:
    backlog = deliveries.backlog(output.pk)[: MOST_COUNTED + 1].count()
    backlog = max(backlog, output.backlog) if backlog > MOST_COUNTED else backlog
    refused, audit = deliveries.refused(output.pk)[:MOST_COUNTED].count(), output.audits.first()
    status = _sentence(output, backlog, refused, audit)
    rate = progress.rate(output.samples, now)
    live = status.tone == "busy" or bool(output.trouble)
    return Standing(
        output, kind_named(output.kind).label, status, backlog, refused, rate, audit, live
    )


def _sentence(output: Output, backlog: int, refused: int, audit: Audit | None) -> Sentence:
    if output.trouble:
        tone = "waiting" if output.trouble == Trouble.BUSY else "trouble"
        return Sentence(output.get_trouble_display(), tone, "next try", output.retry_at)
    if audit and audit.phase != Audit.Phase.ENDED:
        return Sentence(f"Auditing: {audit.get_phase_display().lower()}", "busy")
    if backlog or Chore.objects.filter(job__outputs=output, kind=Chore.Kind.OUTPUTS).exists():
        return Sentence("Catching up", "busy")
    if audit and audit.needs_repair:
        return Sentence("It differs from what it should hold", "trouble")
    if not output.looks_whole and deliveries.confirmed(output.pk).exists():
        return Sentence("It lacks documents that it had confirmed", "trouble")
    if not deliveries.of_output(output.pk).exists():
        return Sentence("Empty", "calm")
    emptied = Job.objects.filter(outputs=output).exclude(emptied_outputs=[])
    if any(output.pk in ids for ids in emptied.values_list("emptied_outputs", flat=True)):
        return Sentence("Incomplete since its reset", "waiting")
    if refused:
        return Sentence("It has everything but what it refused", "waiting")
    return Sentence("It has everything that was sent to it", "good")
