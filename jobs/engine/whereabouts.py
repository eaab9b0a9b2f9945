"""Which jobs an address concerns."""

from collections import defaultdict
from typing import NamedTuple

from django.conf import settings
from django.db.models import Exists, OuterRef, Q

from jobs.engine.profiles import profile_of
from jobs.models import CrawlRule, Document, HostCount, Job, StartAddress
from jobs.policy.addresses import AddressError, is_file, server_of, typed_address
from jobs.policy.folders import address_of, typed_open_as, typed_path
from jobs.policy.limits import variable
from jobs.policy.scope import Action
from jobs.policy.states import JobState


class Whereabouts(NamedTuple):
    """`address` is as the job would know it. Without `document`, it does not know it."""

    job: Job
    address: str
    document: Document | None


def read_address(typed: str) -> str:
    """A web address, a path, or the UNC path that people open a file by. Raises AddressError."""
    if len(typed) > (most := settings.LIMITS.address_length):
        limit = f"{most:,} characters ({variable('address_length')})"
        raise AddressError(f"The address is longer than {limit}, so it is never crawled.")
    if typed.strip().startswith("\\\\"):
        return typed_open_as(typed).removesuffix("/")
    if (path := typed_path(typed)) is None:
        return typed_address(typed)
    return address_of(path if path.startswith(b"/") else b"/" + path)


def find(address: str, source_id: int | None = None) -> list[Whereabouts]:
    """The jobs that know it or whose source names its server, or else the one of this source."""
    jobs = Job.objects.exclude(state=JobState.DELETING).select_related("source", "crawl")
    jobs = jobs.filter(source_id=source_id) if source_id else jobs
    found = [
        Whereabouts(job, _as_known(job, address), None) for job in jobs.order_by("source__name")
    ]
    known = _documents(found)
    near = set(jobs.filter(_may_name(server_of(address))).values_list("pk", flat=True))

    def is_concerned(job: Job, own: str) -> bool:
        if job.source.folder:
            return f"{own}/".startswith(job.source.folder)
        return job.pk in near and not is_file(own) and profile_of(job).scope.names(own)

    return [
        Whereabouts(job, own, known.get(job.pk))
        for job, own, _ in found
        if source_id or job.pk in known or is_concerned(job, own)
    ]


def _as_known(job: Job, address: str) -> str:
    folder, open_as = job.source.folder, job.source.open_as
    return (
        folder + address.removeprefix(open_as)
        if open_as and address.startswith(open_as)
        else address
    )


def _documents(found: list[Whereabouts]) -> dict[int, Document]:
    """By job. A folder may have been typed without its last slash."""
    jobs_by_key = defaultdict(list)
    for job, address, _ in found:
        for spelling in (f"{address}/", address) if is_file(address) else (address,):
            jobs_by_key[job.source.identity.key(spelling)].append(job.pk)
    return {
        document.job_id: document
        for key, ids in jobs_by_key.items()
        for document in Document.objects.filter(job__among=ids, key=key)
    }


def _may_name(server: str) -> Q:
    """Spares reading every source's profile."""
    starts = StartAddress.objects.filter(source=OuterRef("source"), address__contains=server)
    rules = CrawlRule.objects.filter(source=OuterRef("source")).exclude(action=Action.EXCLUDE)
    hosts = HostCount.objects.filter(job=OuterRef("pk"), host__origin__endswith=server)
    return Q(Exists(hosts)) | Q(Exists(rules)) | Q(Exists(starts))
