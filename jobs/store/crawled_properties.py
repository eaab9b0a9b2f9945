"""The properties that a job's documents offer, with a few values of each."""

from collections.abc import Iterable

from jobs.models import CrawledProperty
from jobs.policy.content.properties import Crawled
from jobs.store import bulk

MOST_NAMES = 500
_SAMPLES, _LONGEST_SAMPLE = 3, 200


def note(job_id: int, found: Iterable[Crawled]) -> None:
    """Records the properties' names and sample values. Call it under the job's lock."""
    known = dict(CrawledProperty.objects.filter(job_id=job_id).values_list("name", "samples"))
    changed = set()
    for crawled in found:
        for name, values in crawled.items():
            if name in known or len(known) < MOST_NAMES:
                samples, sample = known.setdefault(name, []), values[0][:_LONGEST_SAMPLE]
                if len(samples) < _SAMPLES and sample not in samples:
                    samples.append(sample)
                    changed.add(name)
    bulk.insert(
        CrawledProperty,
        ["job", "name", "samples"],
        [(job_id, name, known[name]) for name in changed],
        on_conflict="(job_id, name) DO UPDATE SET samples = excluded.samples",
    )
