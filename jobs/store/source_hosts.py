"""Which hosts a source puts its load on."""

from collections import defaultdict
from collections.abc import Collection
from functools import reduce
from operator import add

from django.db.models import F, Min, Q

from jobs.models import HostCount, StartAddress
from jobs.policy.addresses.urls import origin_of
from jobs.policy.politeness.host_statistics import COUNTS

# A feed that has one item on a host does not load it.
_LEAST_SHARE = 0.1


def of_jobs(job_ids: Collection[int]) -> dict[int, list[str]]:
    """By job id, the origins that hold a good part of its addresses, the largest first.

    Where none are counted, it is the server of the first start address. A folder has none.
    """
    counts = HostCount.objects.filter(job__among=job_ids).annotate(n=reduce(add, map(F, COUNTS)))
    counted = defaultdict(list)
    for job_id, origin, count in counts.order_by("-n", "host").values_list(
        "job", "host__origin", "n"
    ):
        counted[job_id].append((origin, count))
    found = {}
    for job_id, hosts in counted.items():
        least = min(_LEAST_SHARE * sum(count for _, count in hosts), hosts[0][1])
        found[job_id] = [origin for origin, count in hosts if count >= least]
    starts = StartAddress.objects.filter(source__job__id__among=set(job_ids) - found.keys())
    firsts = starts.order_by().values("source").annotate(first=Min("id")).values("first")
    for job_id, address in StartAddress.objects.filter(id__in=firsts).values_list(
        "source__job", "address"
    ):
        if not (origin := origin_of(f"{address}/")).endswith("://"):
            found[job_id] = [origin]
    return found


def crawling(origin: str) -> Q:
    """The jobs that start on the host, or have addresses on it."""
    starts = StartAddress.objects.filter(address__startswith=f"{origin}/").values("source")
    counted = HostCount.objects.filter(host__origin=origin).values("job")
    return Q(source__in=starts) | Q(pk__in=counted)
