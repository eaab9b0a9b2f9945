"""Fills the built-in search without a site."""

from django.utils import timezone

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.fetch.save import save_results
from jobs.policy.content.results import Page, Read
from jobs.store import frontier
from tests.readers import searched


def index(crawler_of, pages):
    """`pages` are by path, or else numbered. Each is a Page, or its title, text and properties."""
    pages = pages if isinstance(pages, dict) else dict(enumerate(pages))
    crawler = crawler_of({}, starts=[f"/{name}" for name in pages])
    crawler.start()
    due = frontier.due_documents(crawler.job_id).order_by("id").values_list("id", "address")
    with working_on(crawler.job_id, timezone.now()) as work:
        pairs = zip(due, map(_page, pages.values()), strict=True)
        save_results(work, {pk: Read(url, page) for (pk, url), page in pairs})
    crawler.settle()
    return crawler


def _page(given):
    if isinstance(given, Page):
        return given
    title, text, *properties = given
    return Page(title=title, text=text, properties=dict(*properties))


def names(answer):
    return [hit.address.rpartition("/")[2] for hit in answer.hits]


def found(text, **more):
    return names(searched(text, **{"most": 50} | more))
