"""A document's last change: what is kept of the version before, and who is shown it."""

import pytest
from django.utils import timezone

from jobs.engine.manage import sources
from jobs.engine.run import advance
from jobs.engine.system import retention
from jobs.models import DocumentText, PreviousText
from jobs.store import previous_texts
from tests.screen import Screen
from tests.site import Answer, article, error, html, library, prose
from tests.views.test_trimming import Operator


def page(title, text, *links):
    menu = "".join(f'<a href="{link}">link</a>' for link in links)
    return Answer(f"<title>{title}</title><nav>{menu}</nav><p>{prose(1, 200)} {text}")


@pytest.fixture
def changed(crawled):
    crawler = crawled(
        {"/": html("home", "/a"), "/a": page("Old rooms", "The code is quoxil today.")}
    )
    crawler.crawl({"/a": page("New rooms", "The code is &lt;b&gt;gone today.")})
    crawler.page = crawler.document("/a").get_absolute_url()
    return crawler


def test_a_documents_page_shows_its_last_change(changed, visit, api):
    shown = visit(changed.page)
    assert shown.text("#last-change del") == "Removed: Old Removed: quoxil"
    assert shown.text("#last-change ins") == "Added: New Added: <b>gone"
    assert "191 unchanged words" in shown.text("#last-change")
    assert not visit(changed.document("/").get_absolute_url()).text("#last-change")
    told = api("GET", f"/documents/{changed.document('/a').pk}/change")
    assert [run["start"] for run in told["title"]] == ["Old ", "New ", "rooms"]
    assert api("GET", f"/documents/{changed.document('/').pk}/change") is None


def test_only_a_changed_document_keeps_a_version_and_that_compressed(changed):
    (kept,) = PreviousText.objects.all()
    assert len(kept.packed) < 0.7 * len(changed.text("/a"))


def test_only_an_administrator_is_shown_the_removed_words(changed):
    operator, pk = Operator(), changed.document("/a").pk
    answer, told = operator.browser.get(changed.page), operator.api(f"/documents/{pk}/change")
    assert "1 word removed Added: <b>gone" in Screen(answer).text("#last-change")
    assert (told["removed"], "quoxil" in answer.text + str(told)) == (2, False)
    assert operator.browser.post(f"{changed.page}forget/").status_code == 403
    changed.edit(audience="administrators")
    assert "error" in operator.api(f"/documents/{pk}/change")


def test_new_links_leave_the_last_change_and_new_words_replace_it(changed, visit):
    changed.crawl({"/a": page("New rooms", "The code is &lt;b&gt;gone today.", "/")})
    assert "quoxil" in visit(changed.page).text("#last-change")
    changed.crawl({"/a": page("New rooms", "The code is back today.")})
    retention.prune(60, timezone.now())
    assert visit(changed.page).text("#last-change del") == "Removed: <b>gone"
    assert PreviousText.objects.count() == 1


def test_an_error_page_that_is_taken_back_was_no_change(crawled):
    crawler = crawled(library(6), connections=1)
    first = crawler.text("/1")
    crawler.crawl({"/1": article(11)})
    outage = {f"/{n}": html("Down for maintenance") for n in range(1, 7)}
    crawler.crawl(outage)
    assert crawler.document("/1").failed_crawls
    assert previous_texts.of(crawler.document("/1").pk).text == first
    assert PreviousText.objects.count() == 1


def test_a_text_that_an_earlier_release_read_is_not_compared(changed, visit):
    DocumentText.objects.update(extraction=0)
    changed.crawl({"/a": page("New rooms", "Read another way.")})
    assert not visit(changed.page).text("#last-change")


@pytest.mark.parametrize("cause", ["gone", "deleted", "old", "asked"])
def test_the_earlier_version_goes(changed, cause, clock, admin_client):
    if cause == "gone":
        changed.crawl({"/a": error(404)})
    elif cause == "deleted":
        sources.delete(changed.source, timezone.now())
        advance.advance(changed.job_id, 60)
    elif cause == "asked":
        admin_client.post(f"{changed.page}forget/")
    else:
        clock.skip(days=31)
        retention.prune(60, timezone.now())
    assert not PreviousText.objects.exists()
