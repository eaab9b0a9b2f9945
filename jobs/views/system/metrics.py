"""/metrics, for Prometheus. All is read from the database, so any web process gives the same."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import F, Max, Q, Sum
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector

from jobs.engine.core import workers
from jobs.engine.delivery.output_status import statuses
from jobs.engine.manage import outputs
from jobs.models import Alert, Crawl, Host, Worker
from jobs.models.crawl import CrawlKind
from jobs.policy.common.job_states import JobState
from jobs.store import db_clock, removals
from jobs.views.shared import living_jobs

Samples = dict[tuple[str, ...], float | None]


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    return HttpResponse(generate_latest(_Figures()), CONTENT_TYPE_PLAIN_0_0_4)


class _Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        now = db_clock.now()
        yield from (*_of_jobs(), *_of_outputs(now), *_of_the_system(now))


def _family(name: str, told: str, labels: str, samples: Samples) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"crawladmin_{name}", told, labels=labels.split())
    for values, number in samples.items():
        if number is not None:
            family.add_metric(values, number)
    return family


def _of_jobs() -> Iterator[Metric]:
    jobs = {str(job): job for job in living_jobs()}
    crawls = {name: c for name, job in jobs.items() if (c := job.crawl or job.last_crawl)}
    finished = Crawl.objects.filter(~Q(kind=CrawlKind.PARTIAL), ending=Crawl.Ending.FINISHED)
    successes = dict(finished.values_list("job").annotate(Max("ended_at")).order_by())
    yield _family(
        "indexed_documents", "In the index.", "source", {(n,): j.indexed for n, j in jobs.items()}
    )
    yield _family(
        "documents",
        "Known addresses, by state.",
        "source state",
        {(n, s): c for n, j in jobs.items() for s, c in j.census.get("states", {}).items()},
    )
    yield _family(
        "job_state",
        "1 for the state that the job is in.",
        "source state",
        {(n, s.value): j.state == s for n, j in jobs.items() for s in JobState},
    )
    yield _family(
        "crawl_documents",
        "The counts of the current crawl, or else of the last.",
        "source outcome",
        {
            (n, o): k
            for n, c in crawls.items()
            for o, k in (c.counts | {"checked": c.checked}).items()
        },
    )
    started_at = Coalesce("job__crawl__started_at", "job__last_crawl__started_at")
    since = removals.booked().alias(start=started_at).filter(removed_at__gte=F("start"))
    sums = since.values_list("job__source__name", "kind").annotate(Sum("removed")).order_by()
    yield _family(
        "removed_documents",
        "By edits and approvals, since that crawl started.",
        "source kind",
        {(n, kind): count for n, kind, count in sums},
    )
    yield _family(
        "overdue_checks",
        "Of a continuous job.",
        "source",
        {(n,): j.census.get("rechecks", {}).get("overdue") for n, j in jobs.items()},
    )
    yield _family(
        "last_success_timestamp_seconds",
        "When a crawl last finished.",
        "source",
        {(n,): successes[j.pk].timestamp() for n, j in jobs.items() if j.pk in successes},
    )


def _of_outputs(now: datetime) -> Iterator[Metric]:
    rows = {(str(row.output),): row for row in statuses(list(outputs.living()), now)}
    up: Samples = {name: not row.output.trouble for name, row in rows.items()}
    yield _family("output_up", "0 while it fails.", "output", up)
    yield _family(
        "output_backlog", "To be sent.", "output", {n: r.backlog for n, r in rows.items()}
    )
    yield _family("output_refused", "Set aside.", "output", {n: r.refused for n, r in rows.items()})
    sent: Samples = {name: row.output.sent for name, row in rows.items()}
    yield _family("output_sent_total", "Documents and removals confirmed.", "output", sent)
    models = {name: row.embedding for name, row in rows.items() if row.embedding}
    up = {name: not model.trouble for name, model in models.items()}
    yield _family("embedding_up", "0 while the output's model fails.", "output", up)
    passages: Samples = {
        (*name, how): getattr(model, how)
        for name, model in models.items()
        for how in ("embedded", "reused")
    }
    yield _family("passages_total", "Passages that got a vector.", "output how", passages)
    yield _family(
        "audit_documents",
        "What the latest audit found.",
        "output kind",
        {(*n, k): c for n, r in rows.items() if r.audit for k, c in r.audit.counts.items()},
    )


def _of_the_system(now: datetime) -> Iterator[Metric]:
    alive = [worker for worker in Worker.objects.all() if workers.is_alive(worker, now)]
    counts: Samples = {(q,): sum(q in worker.queues for worker in alive) for q in workers.QUEUES}
    yield _family("workers", "Alive, by queue.", "queue", counts)
    tick = max((worker.ticked_at.timestamp() for worker in alive if worker.ticked_at), default=None)
    yield _family("last_tick_timestamp_seconds", "As last reported.", "", {(): tick})
    requests = Host.objects.aggregate(all=Sum("requests"))["all"] or 0
    yield _family("requests_total", "To crawled hosts.", "", {(): requests})
    yield _family("alerts", "Open ones.", "", {(): Alert.objects.filter(ended_at=None).count()})
