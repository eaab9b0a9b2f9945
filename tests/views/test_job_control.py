"""Reindexing, all jobs at once, and freshness, from the screens."""

from jobs.models import Job, Output, SearchEntry
from tests.site import chain, fan, html


def test_the_reindex_dialog_counts_and_offers_to_start(visit, crawled):
    one, other = crawled(chain(2)), crawled(chain(3))
    of_output = f"/outputs/{Output.objects.get().pk}/reindex/"
    assert "5 documents of 2 content sources" in visit(of_output).text()
    visit(f"/sources/{one.source.pk}/index/reindex/", start="on")
    assert (one.job.crawl.kind, other.job.full_crawl_cause) == ("full", "")
    assert "1 unfinished crawl starts over" in visit(of_output).text()
    assert "Full crawl needed: “reindex all documents” was used" in visit(of_output, go=1).text()
    assert other.job.state == "idle"


def test_a_reset_needs_the_outputs_name(visit, crawled):
    crawler, output = crawled(chain(2)), Output.objects.get()
    for name, left in (("Search", 2), (" search ", 0)):
        screen = visit(f"/outputs/{output.pk}/reset/", name=name)
        crawler.settle()
        assert SearchEntry.objects.count() == left
        assert ("That is not its name" in screen.text()) == bool(left)
    visit(f"/outputs/{output.pk}/resend/", go=1)
    crawler.settle()
    assert "It has everything that was sent" in visit("/outputs/").text()
    assert len(crawler.index()) == 2


def test_all_jobs_at_once_leaves_out_those_whose_state_forbids_it(visit, crawler_of):
    crawlers = [crawler_of({}) for _ in range(3)]
    crawlers[0].start()
    assert "applies to 2 sources" in visit("/sources/all/full/").text()
    for action, state in (("full", "running"), ("pause", "paused"), ("stop", "idle")):
        visit(f"/sources/all/{action}/", go=1)
        assert set(Job.objects.values_list("state", flat=True)) == {state}


def test_a_stop_from_a_stale_page_does_not_end_a_later_crawl(visit, crawled):
    crawler = crawled(chain(2))
    crawler.start()
    screen = visit(f"/sources/{crawler.source.pk}/action/", action="stop", crawl=crawler.first.pk)
    assert ("It was left running" in screen.text(), crawler.job.state) == (True, "running")


def test_freshness_is_shown_for_a_document_and_its_job(visit, continuous):
    crawler = continuous(fan(3))
    crawler.after({"/1": html("edited")}, hours=6, minutes=40)
    screen = visit(crawler.document("/1").get_absolute_url())
    assert "1 h minimum + 3 h 20 min average" in screen.text()
    marks = [node.attrs["class"] for node in screen.tree.css(".time-line circle")]
    assert marks == ["first", "changed", "next"]
    text = visit(crawler.source.get_absolute_url()).text("#freshness")
    assert "25% of checks found a change: 1 of 4" in text
    assert "4 documents fall due over the next day" in text


def test_check_now_takes_one_document_or_the_filtered_list(visit, crawled):
    crawler = crawled(fan(11))
    crawler.site.requests.clear()
    assert "It is checked now" in visit(crawler.document("/2").get_absolute_url(), go=1).text()
    visit(f"/sources/{crawler.source.pk}/documents/?q=/11", go=1)
    crawler.work()
    assert sorted(crawler.site.asked()) == ["/11", "/2"]
