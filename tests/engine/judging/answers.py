"""What the tests of the judge share."""

import uuid

from django.utils import timezone

from jobs.engine.lifecycle import check_now
from jobs.models import DocumentText, SearchEntry
from tests.site import Answer, html, prose

NOINDEX = "<meta name=robots content=noindex>"
TEMPLATE = f"<p>{prose(900, 200)}"
DOWN = html("down for maintenance")
SORRY = "The connection to the database server has failed. Please try again later."


def texts():
    """All that is stored, and all that the search finds."""
    stored = DocumentText.objects.filter(document__indexed=True)
    found = set(SearchEntry.objects.values_list("address", "title"))
    return set(stored.values_list("document__address", "title", "text")), found


def denied(request):
    reference = f"Reference 18.{uuid.uuid4().hex[:8]}"
    return Answer(f"<title>Denied</title>You may not open {request.path} here. {reference}")


def typed(body, media_type):
    return Answer(body, headers={"Content-Type": media_type})


def each(count, page):
    return {f"/{n}": page(n) for n in range(1, count + 1)}


def accept(crawler):
    check_now.accept_group(crawler.job_id, crawler.job.failure_groups.get().pk, timezone.now())
    crawler.work()
