"""A home of 0.1.0 gets its maps and its charts without a crawl."""

import json

import pytest

from tests.stored.test_causes import _store

pytestmark = [pytest.mark.process, pytest.mark.slow]

STATE = """
import json
from django.db.models import Sum
from django.utils import timezone
from jobs.engine.overview import folder_counting
for folder_map in folder_counting.due(timezone.now()):
    folder_counting.count(folder_map.pk, 60)
hosts = FolderCount.objects.filter(parent=0)
periods = FolderMap.objects.filter(job__indexed__gt=0).values("period")
finished = Crawl.objects.filter(ending="finished").exclude(kind="partial")
print(json.dumps([
    [Document.objects.count(), Document.objects.filter(indexed=True).count()],
    list(hosts.aggregate(Sum("known"), Sum("documents")).values()),
    FolderCount.objects.filter(period__in=periods, job__indexed__gt=0).count(),
    [CrawlSummary.objects.filter(crawl__ending="finished").count(), finished.count()],
]))
"""


def test_old_documents_are_counted_and_are_no_growth(installation):
    database = _store(installation)
    if installation.environment.get("DATABASE_URL"):
        installation.run("restore", database).check_returncode()
    stored, counted, growing, (summaries, crawls) = json.loads(installation.shell(STATE))
    assert (counted, growing, summaries) == (stored, 0, crawls)
    assert min(*stored, crawls) > 0
