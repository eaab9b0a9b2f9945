"""What the `crawl` command says of its crawl."""

from datetime import datetime, timedelta

from jobs.engine.access import audiences
from jobs.engine.core.status_sentences import Sentence, of_wait
from jobs.engine.delivery import withheld
from jobs.engine.diagnostics.job_status import Status
from jobs.engine.manage import traps
from jobs.engine.run.foreground_ocr import ForegroundOcr
from jobs.models import ContentSource, Crawl, Embedding, HostQueue, Job, LogEntry, Output
from jobs.models.crawl import Outcome
from jobs.policy.common.job_states import JobState
from jobs.policy.common.text import amount
from jobs.policy.scheduling.calendar import window_at
from jobs.store import census, db_clock, deliveries, documents, removals, scans
from jobs.store.documents import ONLY, Only

_MOST_FAILURES_SHOWN = 5


def of_windows(job_id: int) -> str:
    job = Job.objects.get(pk=job_id)
    if job.ignores_windows:
        return "This crawl ignores the job’s run windows."
    if job.state != JobState.WAITING or not (opens_at := window_at(job.windows, db_clock.now())[1]):
        return ""
    return (
        f"The job waits for its run window, which opens at {opens_at.astimezone():%Y-%m-%d %H:%M}. "
        "With --ignore-windows it runs now."
    )


def of_audience(job_id: int) -> str:
    source = ContentSource.objects.get(job=job_id)
    return audiences.UNCHOSEN if audiences.awaits_a_choice(source) else ""


def summary(source: ContentSource, crawl: Crawl, finished: bool) -> str:
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in crawl.counts.items() if count)
    cause = f" ({crawl.cause})" if crawl.cause else ""
    ending = "finished" if finished else "stopped" if crawl.ending else "paused"
    again = "" if crawl.ending else " Run the command again to continue."
    rendered = f" Pages rendered in a browser: {crawl.rendered:,}." if crawl.rendered else ""
    return (
        f"{crawl.get_kind_display()} crawl of {source.name}{cause} {ending}: "
        f"{counts or 'no documents'}.{rendered}{again}"
    )


def of_removals(job_id: int, since: datetime) -> list[str]:
    """What edits and approvals removed meanwhile, which is not among the crawl's counts."""
    found = removals.booked().filter(job=job_id, removed_at__gte=since).order_by("id")
    return [f"{removal}, apart from the crawl: {removal.removed:,} removed." for removal in found]


def of_scans(job_id: int, ocr: ForegroundOcr) -> list[str]:
    counts, lines = scans.census(job_id), []
    if waiting := counts.get("waiting"):
        then = ocr.obstacle() or "Run the command again to continue."
        lines.append(f"Scanned documents that wait for OCR: {waiting:,}. {then}")
    if failed := counts.get("failed"):
        first = scans.uses(job_id).filter(scans.KINDS["failed"])
        for address, problem in first.values_list("document__address", "scan__problem")[:1]:
            lines.append(f"OCR could not read all of {failed:,}, such as {address} {problem}")
    return lines


def _waits(job_id: int) -> list[str]:
    soon = db_clock.now() + timedelta(minutes=1)
    waiting = HostQueue.objects.filter(job_id=job_id, due_at__gt=soon).exclude(waits_for="")
    told = {
        of_wait(queue).text: queue for queue in waiting.order_by("due_at")[:_MOST_FAILURES_SHOWN]
    }
    return [f"{in_words(of_wait(queue))}." for queue in told.values()]


def in_words(status: Sentence | Status) -> str:
    if status.until is None:
        return status.text
    then = f"; {status.then}" if status.then else " until"
    return f"{status.text}{then} {status.until.astimezone():%Y-%m-%d %X}"


def warnings(crawl: Crawl) -> list[str]:
    lines = crawl.all_problems
    paused = Job.objects.filter(pk=crawl.job_id).exclude(paused_because="")
    lines += [
        f"The job is paused. {why}" for why in paused.values_list("paused_because", flat=True)
    ]
    given_up = HostQueue.objects.filter(job_id=crawl.job_id, given_up=True).select_related("host")
    lines += [
        f"Gave up on {queue.host.origin}. {queue.problem}"
        for queue in given_up[:_MOST_FAILURES_SHOWN]
        if not any(queue.problem in problem for problem in crawl.all_problems)
    ]
    if not crawl.ending:
        lines += _waits(crawl.job_id)
    lines += map(_of_trap, traps.found_in(Job.objects.get(pk=crawl.job_id)))
    if lacking := documents.of_job(crawl.job_id).filter(ONLY[Only.NO_BROWSER]).count():
        error = census.browser_error(crawl.job_id)
        lines.append(
            f"Pages that failed for lack of a browser: {lacking:,}, each like this: {error}"
        )
    failures = LogEntry.objects.filter(crawl=crawl, outcome=Outcome.FAILED).order_by("id")
    lines += [
        f"Failed: {entry.address} {entry.reason}"
        for entry in failures[:_MOST_FAILURES_SHOWN]
        if not any(entry.reason in line for line in lines)
    ]
    if crawl.failed > _MOST_FAILURES_SHOWN:
        lines.append(f"The crawl log lists all {crawl.failed:,} failures.")
    if crawl.held:
        lines.append(
            f"The removal of {amount(crawl.held, 'document')} is held, since that is much of the "
            "index. Approve it on the job’s page, or run again with --allow-removals."
        )
    lines += [
        f"Withheld from all but administrators: {count.number:,}. {count.reason}"
        for job in Job.objects.filter(pk=crawl.job_id)
        for count in audiences.withheld(job)
    ]
    for output in Output.objects.filter(jobs=crawl.job_id):
        if output.failing_since:
            lines.append(f"The output {output} is down: {output.error}")
        for model in Embedding.objects.filter(output=output, failures__gt=0):
            lines.append(f"The embedding model of the output {output} is down: {model.error}")
        if first := deliveries.refused(output.pk).order_by("id").first():
            count = deliveries.refused(output.pk).count()
            lines.append(f"The output {output} has refused {count:,}, such as: {first.refusal}")
    return lines + _of_restricted(Job.objects.get(pk=crawl.job_id))


def _of_trap(trap: traps.Trap) -> str:
    offer = f" The job’s page offers this exclude rule: {trap.rule}" if trap.rule else ""
    return f"{trap.text} For example: {trap.sample}{offer}"


def _of_restricted(job: Job) -> list[str]:
    if not (barred := [output for output in job.outputs.all() if not output.gets_restricted]):
        return []
    count, cause = withheld.restricted(job.source.audience_in_force, census.of_rules(job.pk))
    held, lines = withheld.held(barred), []
    for output in barred:
        if count:
            lines.append(
                f"The output {output} is not given {count:,} of the documents: {cause}. To send "
                "them, set its `restricted` to `filtered` or `unfiltered`."
            )
        if output.pk in held:
            lines.append(
                f"The output {output} still holds {held[output.pk]:,} restricted documents from "
                "before the upgrade. To remove them, set its `restricted` to `withheld`."
            )
    return lines
